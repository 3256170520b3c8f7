// Puts a frame or a capture to a model of any task, or recovers a surface, and prints the answer.
//
//   answer segment   MODEL OUT FRAME...   also writes the labels to OUT, as 16-bit integers
//   answer recognize MODEL FRAME...
//   answer inspect   MODEL FRAME...
//   answer recover   OUT FRAME...         writes the normals and then the albedo to OUT, as floats
//
// Frames are binary PGM or PPM files without comments, which stand in for a camera's buffers.
// Several are a capture, which needs `--rig rig.json` before the task.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rakelight.h"

// What an example's own steps return when they fail, after saying why.
#define FAILED ((RlStatus)-1)

static RlStatus failed(const char *what, const char *path) {
    fprintf(stderr, "cannot %s %s\n", what, path);
    return FAILED;
}

// The caller frees frame->data.
static RlStatus read_frame(const char *path, RlFrame *frame) {
    FILE *file = fopen(path, "rb");
    if (!file) return failed("open", path);
    unsigned kind, width, height, top;
    bool is_whole = fscanf(file, "P%u %5u %9u %5u%*c", &kind, &width, &height, &top) == 4;
    if (is_whole) {
        size_t size = (size_t)width * height * (kind == 6 ? 3 : 1) * (top > 255 ? 2 : 1);
        uint8_t *bytes = malloc(size);
        is_whole = bytes && fread(bytes, 1, size, file) == size;
        // The file has the high byte first.
        for (size_t at = 0; is_whole && top > 255 && at < size; at += 2)
            ((uint16_t *)bytes)[at / 2] = (uint16_t)(bytes[at] << 8 | bytes[at + 1]);
        *frame = (RlFrame){.data = bytes, .size = size, .width = width, .height = height,
                           .bits = top > 255 ? 16 : 8, .channels = kind == 6 ? RL_RGB : RL_GREY};
    }
    fclose(file);
    return is_whole ? RL_STATUS_OK : failed("read", path);
}

static RlStatus write_values(const char *path, const void *values, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file) return failed("open", path);
    size_t written = fwrite(values, 1, size, file);
    return fclose(file) == 0 && written == size ? RL_STATUS_OK : failed("write", path);
}

static RlStatus segment(const RlModel *model, const RlSource *source, const char *path) {
    size_t pixels = source->frames->width * source->frames->height;
    RlLabels room = {.labels = calloc(pixels, sizeof(int16_t)), .label_count = pixels};
    RlModelInfo info;
    RlStatus status = rl_segment(model, source, RL_STRICTNESS, &room);
    if (!status) status = rl_model_info(model, &info);
    for (size_t label = 0; !status && label < info.name_count; label++) {
        size_t count = 0;
        for (size_t at = 0; at < pixels; at++) count += room.labels[at] == (int16_t)label;
        printf("%s: %zu pixels\n", info.names[label], count);
    }
    if (!status) status = write_values(path, room.labels, pixels * sizeof(int16_t));
    free(room.labels);
    return status;
}

static RlStatus recognize(const RlModel *model, const RlSource *source) {
    RlMatch match;
    RlModelInfo info;
    RlStatus status = rl_recognize(model, source, RL_STRICTNESS, &match);
    if (!status) status = rl_model_info(model, &info);
    if (!status)
        printf("%s, confidence %.9g, novelty %.9g, turned by %.9g\n",
               match.label < 0 ? "none of these" : info.names[match.label], match.confidence, match.novelty,
               match.rotation);
    return status;
}

static RlStatus inspect(const RlModel *model, const RlSource *source) {
    RlInspection *inspection = NULL;
    RlVerdict verdict;
    RlStatus status = rl_inspect(model, source, &inspection);
    if (!status) status = rl_inspection_verdict(inspection, &verdict);
    if (!status) {
        printf("%s, score %.9g\n", verdict.passed ? "pass" : "fail", verdict.score);
        if (verdict.fault) printf("%s: %s\n", verdict.fault, verdict.fault_message);
        for (size_t k = 0; k < verdict.defect_count; k++) {
            const RlDefect *defect = &verdict.defects[k];
            printf("%s at %.9g, %.9g %s: length %.9g, depth %.9g, strength %.9g\n", defect->kind, defect->x,
                   defect->y, verdict.unit, defect->length, defect->depth, defect->strength);
        }
    }
    rl_inspection_free(inspection);
    return status;
}

static RlStatus recover(const RlSource *source, const char *path) {
    size_t pixels = source->frames->width * source->frames->height;
    float *values = calloc(4 * pixels, sizeof(float));
    if (!values) return failed("find memory for", path);
    RlStatus status = rl_recover(source, values, 3 * pixels, values + 3 * pixels, pixels);
    if (!status) status = write_values(path, values, 4 * pixels * sizeof(float));
    free(values);
    return status;
}

int main(int count, char **arguments) {
    char **next = arguments + 1, **end = arguments + count;
    const char *rig_path = NULL;
    if (end - next > 2 && !strcmp(*next, "--rig")) rig_path = next[1], next += 2;
    const char *task = next < end ? *next++ : "";
    bool segments = !strcmp(task, "segment"), recognizes = !strcmp(task, "recognize");
    bool inspects = !strcmp(task, "inspect"), recovers = !strcmp(task, "recover");
    if (!(segments || recognizes || inspects || recovers) || end - next < (segments ? 3 : 2)) {
        fprintf(stderr, "rakelight %s: see the top of answer.c for the arguments\n", rl_version());
        return 2;
    }
    const char *model_path = recovers ? NULL : *next++, *out_path = segments || recovers ? *next++ : NULL;

    RlModel *model = NULL;
    RlRig *rig = NULL;
    size_t frame_count = (size_t)(end - next);
    RlFrame *frames = calloc(frame_count, sizeof(RlFrame));
    RlStatus status = frames ? RL_STATUS_OK : failed("find memory for", *next);
    if (!status && model_path) status = rl_model_open(model_path, &model);
    if (!status && rig_path) status = rl_rig_open(rig_path, &rig);
    for (size_t k = 0; !status && k < frame_count; k++) status = read_frame(next[k], &frames[k]);

    RlSource source = {.frames = frames, .frame_count = frame_count, .rig = rig};
    if (!status && segments) status = segment(model, &source, out_path);
    if (!status && recognizes) status = recognize(model, &source);
    if (!status && inspects) status = inspect(model, &source);
    if (!status && recovers) status = recover(&source, out_path);
    if (status && status != FAILED) fprintf(stderr, "error %d: %s\n", (int)status, rl_last_error());

    for (size_t k = 0; frames && k < frame_count; k++) free((void *)frames[k].data);
    free(frames);
    rl_rig_free(rig);
    rl_model_free(model);
    rl_stop_threads();
    return status ? 1 : 0;
}
