// What the examples do not call: null pointers, wrong sizes, every layout of a frame, masks and threads.
// test_c.py runs it under Valgrind, with a segmenter, a recognizer, an inspector of colour frames, a damaged model,
// and a flawed frame of SIDE x SIDE RGB bytes. It writes that frame's map and mask to its standard output.

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rakelight.h"

enum { SIDE = 64, PIXELS = SIDE * SIDE, THREADS = 2 };

#define HOLDS(condition) \
    do if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, rl_last_error()), exit(1); while (0)
#define OK(call) HOLDS((call) == RL_STATUS_OK)
#define FAILS(call, status, words) HOLDS((call) == RL_STATUS_##status && strstr(rl_last_error(), words))
#define IS_NULL(call) FAILS(call, BAD_ARGUMENT, "null")
#define SOURCE(frame) (&(RlSource){.frames = &(frame), .frame_count = 1})

static RlModel *segmenter, *recognizer, *inspector;
static uint8_t rgb[3 * PIXELS];
static const RlFrame whole = {rgb, sizeof rgb, SIDE, SIDE, 0, 8, RL_RGB};
static const RlLamp lamps[3] = {{0, 45, 0}, {120, 45, 0}, {240, 45, 0}};
static int16_t labels[PIXELS];
static float floats[3 * PIXELS];

static float score_of(const RlSource *source) {
    RlInspection *inspection;
    RlVerdict verdict;
    OK(rl_inspect(inspector, source, &inspection));
    OK(rl_inspection_verdict(inspection, &verdict));
    rl_inspection_free(inspection);
    return verdict.score;
}

static void null_pointers(void) {
    RlModel *model = segmenter;
    RlInspection *inspection;
    RlStrip *strip;
    RlRig *rig;
    RlLabels room = {.labels = labels, .label_count = PIXELS};
    RlFrame without_data = whole, two[2] = {whole, whole};
    without_data.data = NULL;
    IS_NULL(rl_model_open(NULL, &model));
    HOLDS(model == NULL);
    IS_NULL(rl_model_open("model.npz", NULL));
    IS_NULL(rl_model_info(NULL, &(RlModelInfo){0}));
    IS_NULL(rl_model_info(segmenter, NULL));
    IS_NULL(rl_model_settings(inspector, NULL));
    IS_NULL(rl_model_with_settings(inspector, NULL, &model));
    IS_NULL(rl_rig_open(NULL, &rig));
    IS_NULL(rl_rig_new(NULL, 3, &rig));
    IS_NULL(rl_segment(NULL, SOURCE(whole), RL_STRICTNESS, &room));
    IS_NULL(rl_segment(segmenter, NULL, RL_STRICTNESS, &room));
    IS_NULL(rl_segment(segmenter, SOURCE(whole), RL_STRICTNESS, NULL));
    IS_NULL(rl_segment(segmenter, SOURCE(whole), RL_STRICTNESS, &(RlLabels){.label_count = PIXELS}));
    IS_NULL(rl_recognize(recognizer, SOURCE(whole), RL_STRICTNESS, NULL));
    IS_NULL(rl_inspect(inspector, SOURCE(whole), NULL));
    IS_NULL(rl_inspect(inspector, SOURCE(without_data), &inspection));
    IS_NULL(rl_inspect(inspector, &(RlSource){.frame_count = 1}, &inspection));
    IS_NULL(rl_inspection_verdict(NULL, &(RlVerdict){0}));
    IS_NULL(rl_inspection_map(NULL, floats, PIXELS));
    IS_NULL(rl_inspection_mask(NULL, rgb, PIXELS));
    IS_NULL(rl_recover(NULL, floats, 3 * PIXELS, NULL, 0));
    IS_NULL(rl_recover(&(RlSource){.frames = two, .frame_count = 2}, floats, 3 * PIXELS, NULL, 0));
    IS_NULL(rl_strip_new(NULL, &strip));
    IS_NULL(rl_strip_add(NULL, SOURCE(whole)));
    IS_NULL(rl_strip_finish(NULL));
    IS_NULL(rl_strip_next(NULL, &inspection));
    rl_model_free(NULL), rl_rig_free(NULL), rl_inspection_free(NULL), rl_strip_free(NULL);
}

static void wrong_frames(void) {
    RlInspection *inspection;
    const RlFrame misfits[] = {
        {rgb, sizeof rgb - 1, SIDE, SIDE, 0, 8, RL_RGB},     {rgb, sizeof rgb, SIDE, SIDE, 0, 16, RL_RGB},
        {rgb, sizeof rgb, SIDE, SIDE, 0, 8, RL_BGRA},        {rgb, sizeof rgb, SIDE, SIDE, SIDE, 8, RL_RGB},
        {rgb, sizeof rgb, SIDE, SIDE, -4 * SIDE, 8, RL_RGB}, {rgb, sizeof rgb, SIDE, SIDE, PTRDIFF_MIN, 8, RL_RGB},
        {rgb, sizeof rgb, 0, SIDE, 0, 8, RL_RGB},            {rgb, sizeof rgb, SIDE, 0, 0, 8, RL_RGB},
        {rgb, sizeof rgb, SIZE_MAX, 1, 0, 8, RL_RGB},        {rgb, sizeof rgb, SIDE, SIZE_MAX, 0, 8, RL_RGB},
        {rgb, SIZE_MAX, SIDE, SIDE, 0, 8, RL_RGB},           {rgb, sizeof rgb, SIDE, SIDE, 0, 12, RL_GREY},
        {rgb, sizeof rgb, SIDE, SIDE, 0, 8, 0},
    };
    for (size_t k = 0; k < sizeof misfits / sizeof *misfits; k++)
        FAILS(rl_inspect(inspector, SOURCE(misfits[k]), &inspection), BAD_ARGUMENT, "");
    RlFrame tiny = {rgb, sizeof rgb, 1, 1, PTRDIFF_MAX, 16, RL_RGB}, grey = {rgb, PIXELS, SIDE, SIDE, 0, 8, RL_GREY};
    FAILS(rl_inspect(inspector, SOURCE(tiny), &inspection), REFUSED, "1 x 1");
    FAILS(rl_inspect(inspector, SOURCE(grey), &inspection), REFUSED, "colour");
    FAILS(rl_inspect(segmenter, SOURCE(whole), &inspection), BAD_ARGUMENT, "not an inspector");
    RlSource source = {.frames = &whole};
    FAILS(rl_inspect(inspector, &source, &inspection), BAD_ARGUMENT, "frame_count");
    source = (RlSource){.frames = &whole, .frame_count = 1, .mask = rgb, .mask_size = PIXELS - 1};
    FAILS(rl_inspect(inspector, &source, &inspection), BAD_ARGUMENT, "mask");
    source = (RlSource){.frames = &whole, .frame_count = 1, .white_level = NAN};
    FAILS(rl_inspect(inspector, &source, &inspection), REFUSED, "white level");
}

static void wrong_room_and_captures(void) {
    RlLabels room = {.labels = labels, .label_count = PIXELS - 1};
    FAILS(rl_segment(segmenter, SOURCE(whole), RL_STRICTNESS, &room), BAD_ARGUMENT, "room");
    room = (RlLabels){labels, PIXELS, floats, NULL, 1};
    FAILS(rl_segment(segmenter, SOURCE(whole), RL_STRICTNESS, &room), BAD_ARGUMENT, "room");
    FAILS(rl_segment(segmenter, SOURCE(whole), NAN, &room), BAD_ARGUMENT, "strictness");

    RlRig *rig;
    FAILS(rl_rig_new(&(RlLamp){0, 91, 0}, 1, &rig), REFUSED, "slant");
    OK(rl_rig_new(lamps, 3, &rig));
    RlFrame frames[3] = {whole, whole, whole};
    RlSource capture = {.frames = frames, .frame_count = 3, .rig = rig};
    OK(rl_recover(&capture, floats, 3 * PIXELS, NULL, 0));
    HOLDS(fabsf(floats[2] - 1) < 1e-5f);  // what looks the same under every lamp is level
    FAILS(rl_recover(&capture, floats, PIXELS, NULL, 0), BAD_ARGUMENT, "room");
    frames[2].height--;
    FAILS(rl_recover(&capture, NULL, 0, floats, PIXELS), REFUSED, "shape");
    capture.frame_count--;
    FAILS(rl_recover(&capture, NULL, 0, floats, PIXELS), REFUSED, "3 lamps");
    rl_rig_free(rig);
}

static void wrong_files_and_strips(const char *damaged) {
    RlModel *model;
    RlRig *rig;
    RlStrip *strip;
    FAILS(rl_model_open(damaged, &model), DAMAGED, "damaged");
    FAILS(rl_model_open("no such file", &model), FILE, "no such file");
    FAILS(rl_rig_open("no such file", &rig), FILE, "no such file");
    FAILS(rl_strip_new(inspector, &strip), REFUSED, "per_length");
    FAILS(rl_model_with_settings(inspector, &(RlSettings){0}, &model), REFUSED, "false_alarms");
    OK(rl_model_with_settings(inspector, &(RlSettings){0.01, 1e4, 0, 1}, &model));
    OK(rl_strip_new(model, &strip));
    rl_model_free(model);
    RlFrame narrow = {rgb, sizeof rgb, SIDE - 1, SIDE, 0, 8, RL_RGB};
    OK(rl_strip_add(strip, SOURCE(whole)));
    FAILS(rl_strip_add(strip, SOURCE(narrow)), REFUSED, "width");
    OK(rl_strip_finish(strip));
    FAILS(rl_strip_add(strip, SOURCE(whole)), BAD_ARGUMENT, "finished");
    rl_strip_free(strip);
}

// The same picture in a buffer that ends with its last pixel, and whose gaps are never written.
static float score_in_layout(uint32_t channels, uint32_t bits, size_t gap, bool is_bottom_up) {
    size_t level = bits / 8, pixel = level * (channels >= RL_RGBA ? 4 : 3), stride = SIDE * pixel + gap;
    uint8_t *data = malloc(SIDE * stride - gap);
    for (size_t at = 0; at < sizeof rgb; at++) {
        size_t y = at / 3 / SIDE, x = at / 3 % SIDE, k = channels == RL_BGR || channels == RL_BGRA ? 2 - at % 3 : at % 3;
        memset(data + (is_bottom_up ? SIDE - 1 - y : y) * stride + x * pixel + k * level, rgb[at], level);
    }
    ptrdiff_t step = is_bottom_up ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    RlFrame frame = {data, SIDE * stride - gap, SIDE, SIDE, step, bits, channels};
    float score = score_of(SOURCE(frame));
    free(data);
    return score;
}

static void *score_on_thread(void *score) {
    *(float *)score = score_of(SOURCE(whole));
    return NULL;
}

static void layouts_masks_and_threads(void) {
    float expected = score_of(SOURCE(whole)), scores[THREADS];
    HOLDS(expected > 1);
    HOLDS(score_in_layout(RL_BGR, 8, 5, true) == expected && score_in_layout(RL_RGBA, 8, 0, false) == expected);
    float deep = score_in_layout(RL_RGB, 16, 6, false);
    HOLDS(fabsf(deep / expected - 1) < 1e-3f && score_in_layout(RL_BGRA, 16, 3, true) == deep);

    static uint8_t mask[PIXELS];
    memset(mask + PIXELS / 2, 7, PIXELS / 2);
    RlSource half = {.frames = &whole, .frame_count = 1, .mask = mask, .mask_size = PIXELS};
    OK(rl_segment(segmenter, &half, 0, &(RlLabels){.labels = labels, .label_count = PIXELS}));
    for (size_t at = 0; at < PIXELS; at++) HOLDS((labels[at] >= 0) == (mask[at] != 0));

    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++) HOLDS(!pthread_create(&threads[k], NULL, score_on_thread, &scores[k]));
    for (int k = 0; k < THREADS; k++) HOLDS(!pthread_join(threads[k], NULL) && scores[k] == expected);
}

static void write_map_and_mask(void) {
    RlInspection *inspection;
    static uint8_t mask[PIXELS];
    OK(rl_inspect(inspector, SOURCE(whole), &inspection));
    FAILS(rl_inspection_map(inspection, floats, PIXELS - 1), BAD_ARGUMENT, "room");
    FAILS(rl_inspection_mask(inspection, mask, PIXELS - 1), BAD_ARGUMENT, "room");
    OK(rl_inspection_map(inspection, floats, PIXELS));
    OK(rl_inspection_mask(inspection, mask, PIXELS));
    HOLDS(fwrite(floats, sizeof(float), PIXELS, stdout) + fwrite(mask, 1, PIXELS, stdout) == 2 * PIXELS);
    rl_inspection_free(inspection);
}

int main(int count, char **paths) {
    HOLDS(count == 5 && fread(rgb, 1, sizeof rgb, stdin) == sizeof rgb);
    FAILS(rl_set_threads(SIZE_MAX), BAD_ARGUMENT, "threads");
    OK(rl_set_threads(2));
    OK(rl_model_open(paths[1], &segmenter));
    OK(rl_model_open(paths[2], &recognizer));
    OK(rl_model_open(paths[3], &inspector));
    null_pointers();
    wrong_frames();
    wrong_room_and_captures();
    wrong_files_and_strips(paths[4]);
    rl_stop_threads();
    layouts_masks_and_threads();
    write_map_and_mask();
    rl_model_free(segmenter), rl_model_free(recognizer), rl_model_free(inspector);
    rl_stop_threads();
}
