// The same as frame.rs, through the C interface.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "rakelight.h"

static void check(RlStatus status) {
    if (status) fprintf(stderr, "%s\n", rl_last_error()), exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static float score_of(const RlModel *model, RlTask task, const RlSource *source, const RlLabels *room) {
    if (task == RL_TASK_SEGMENT) {
        check(rl_segment(model, source, RL_STRICTNESS, room));
        return room->novelty[0];
    }
    if (task == RL_TASK_RECOGNIZE) {
        RlMatch match;
        check(rl_recognize(model, source, RL_STRICTNESS, &match));
        return match.novelty;
    }
    RlInspection *inspection;
    RlVerdict verdict;
    check(rl_inspect(model, source, &inspection));
    check(rl_inspection_verdict(inspection, &verdict));
    rl_inspection_free(inspection);
    return verdict.score;
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    size_t side = atoi(arguments[2]), calls = atoi(arguments[3]), pixels = side * side;
    uint8_t *levels = malloc(3 * pixels);
    RlFrame frame = {levels, fread(levels, 1, 3 * pixels, stdin), side, side, 0, 8, RL_RGB};
    RlSource source = {.frames = &frame, .frame_count = 1};
    RlLabels room = {calloc(pixels, 2), pixels, calloc(pixels, 4), calloc(pixels, 4), pixels};
    RlModel *model;
    RlModelInfo info;
    check(rl_model_open(arguments[1], &model));
    check(rl_model_info(model, &info));

    double seconds[calls], score = 0;
    for (size_t k = 0; k < calls; k++) {
        double start = now();
        score = score_of(model, info.task, &source, &room);
        seconds[k] = now() - start;
    }
    long long checksum = 0;
    for (size_t at = 0; at < pixels; at++) checksum += (long long)(at + 1) * room.labels[at];
    printf("%lld %.9g", checksum, score);
    for (size_t k = 0; k < calls; k++) printf(" %.9f", seconds[k]);
}
