// The C interface of rakelight. docs/api.md explains it. cbindgen generates this file from rust/capi/src.
//
// - A call that can fail returns a status, and rl_last_error() then says why.
// - Each pointer is null or valid, and each size or count is true of the memory that it describes.
//   A null pointer is refused, unless it is said to be allowed.
// - The caller's memory is not kept beyond the call. Text is UTF-8.
// - Threads may share a model, a rig or an inspection. A strip is for one thread at a time.

#ifndef RAKELIGHT_H
#define RAKELIGHT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

// The usual strictness. At 0 only what is blank is "none of these", and at 1 much more is.
#define RL_STRICTNESS 0.5

// The orders of channels. The fourth of four is not read.
#define RL_GREY 1

#define RL_RGB 2

#define RL_BGR 3

#define RL_RGBA 4

#define RL_BGRA 5

// The curves between light and level.
#define RL_LINEAR 1

#define RL_SRGB 2

// How a call ended.
typedef enum RlStatus {
    RL_STATUS_OK = 0,
    // A null pointer, a size that does not fit, or a model of another task: a mistake in the calling program.
    RL_STATUS_BAD_ARGUMENT = 1,
    // Input that has no right answer, such as a grey frame for a model of colour.
    RL_STATUS_REFUSED = 2,
    // A file that could not be read.
    RL_STATUS_FILE = 3,
    // A file that is no model, or a damaged one.
    RL_STATUS_DAMAGED = 4,
    // A model of a later release.
    RL_STATUS_NEWER = 5,
    RL_STATUS_OUT_OF_MEMORY = 6,
    // A fault of the library. Please report it.
    RL_STATUS_INTERNAL = 7,
} RlStatus;

// Which call a model answers.
typedef enum RlTask {
    RL_TASK_SEGMENT = 1,
    RL_TASK_RECOGNIZE = 2,
    RL_TASK_INSPECT = 3,
} RlTask;

// All that was found on one part, or on one stretch of a strip.
typedef struct RlInspection RlInspection;

// A model that Python or the command line has saved. It never changes.
typedef struct RlModel RlModel;

// The lamps of a capture, with whatever was calibrated.
typedef struct RlRig RlRig;

// A web of any length, which is judged a stretch at a time. Its memory does not grow while its stretches are taken.
typedef struct RlStrip RlStrip;

// One photograph in the caller's memory.
typedef struct RlFrame {
    // The lowest address of the buffer.
    const void *data;
    // Of the buffer, in bytes. Nothing beyond it is read.
    size_t size;
    size_t width;
    size_t height;
    // Bytes from one row to the next. 0 is rows without gaps. It is negative if the bottom row comes first.
    ptrdiff_t stride;
    // Of each level: 8, or 16 in the machine's byte order. Those of 10, 12 or 14 bits are stored in 16.
    uint32_t bits;
    // RL_GREY, RL_RGB, RL_BGR, RL_RGBA or RL_BGRA.
    uint32_t channels;
} RlFrame;

// One view of a part: a frame, or a capture. Set it to zero, and then fill in what you know.
typedef struct RlSource {
    const struct RlFrame *frames;
    // 1 for a frame. A capture has one for each lamp of the rig, in that order.
    size_t frame_count;
    // A capture needs it. For one frame it may be null. A rig of one lamp tells a segmenter that frame's light.
    const struct RlRig *rig;
    // RL_LINEAR or RL_SRGB. 0 is the rig's, or else that of the model's training photographs, or else linear.
    uint32_t response;
    // The level of white, such as 4095. 0 is the rig's, or else the model's, or else the top of the range.
    double white_level;
    // On the part, in millimetres. 0 is the rig's, or else the model's.
    double pixel_size;
    // Null, or a byte for each pixel, top row first and without gaps, which is 0 off the part.
    const uint8_t *mask;
    size_t mask_size;
} RlSource;

// The caller's room for a class map. Each array has the top row first, and no gaps.
typedef struct RlLabels {
    // For each pixel the index of a class, or -1 for none of them and off the mask.
    int16_t *labels;
    size_t label_count;
    // Null, or for each cell the chance that its label is right. A row has width / cell cells, rounded up.
    float *confidence;
    // Null, or for each cell how unlike its class it is. Above 1 is strange.
    float *novelty;
    // Of each of those two.
    size_t cell_count;
} RlLabels;

// The material that a source shows.
typedef struct RlMatch {
    // The index of its class, or -1 for none of them.
    int32_t label;
    // The chance that the label is right.
    float confidence;
    // How unlike its best class it is. At 1 it is as likely untrained as not, and a blank is infinite.
    float novelty;
    // In degrees, counter-clockwise from the class's first piece. NaN where it has no direction.
    float rotation;
    // The turn after which the material looks the same, or NaN.
    float period;
} RlMatch;

// One place where a part is unlike the good ones.
typedef struct RlDefect {
    // A name that the model was taught, or "dent", "bump", "mark", "texture" or "anomaly".
    const char *kind;
    // Its highest value in the map.
    float score;
    // Its score in a frame of the good parts' size, at the default settings. No length of strip changes it.
    float strength;
    // Of its middle, in pixels.
    double row;
    double column;
    // The same from the top left corner, in the verdict's unit.
    double x;
    double y;
    double area;
    // Along its longest axis.
    double length;
    // How deep a dent is, or how high a bump. NaN for the other kinds.
    double depth;
    // The row and the column of each point of a closed line around it, in pixels.
    const double *outline;
    size_t point_count;
} RlDefect;

// The verdict of an inspection. Its pointers last as long as that.
typedef struct RlVerdict {
    // Whether the part is good. One with a fault never is.
    bool passed;
    // How strange its worst place is. Above 1 fails.
    float score;
    // Null, or why the frame could not be judged: "dead lamp", "blank frame", "exposure", "lost focus",
    // "misplaced" or "wrong part".
    const char *fault;
    // Null, or what was seen and what to check.
    const char *fault_message;
    // The worst first.
    const struct RlDefect *defects;
    size_t defect_count;
    // Of the defects' lengths: "mm" where the pixel size is known, and "px" where not.
    const char *unit;
    size_t width;
    size_t height;
    // Of a stretch: the line of the strip at which it begins. Its defects count from the strip's start.
    uint64_t first_line;
} RlVerdict;

// What a model is. Its pointers last as long as the model.
typedef struct RlModelInfo {
    enum RlTask task;
    // The classes, in the order of their labels. Of an inspector, the kinds of defect that it was taught.
    const char *const *names;
    size_t name_count;
    // Of a segmenter: the side in pixels of a cell of confidence and novelty.
    size_t cell;
    // Of an inspector: whether it needs captures, and not single frames.
    bool takes_captures;
    // Whether its file is of another version of the method, so that it was learnt again. Close cases may
    // then get other answers. Save it again from Python to spare that time.
    bool learnt_again;
} RlModelInfo;

// What decides an inspector's verdict. docs/inspect.md explains each.
typedef struct RlSettings {
    // The share of good parts that may fail.
    double false_alarms;
    // The length of web for which that share holds: in millimetres if the good parts have a pixel size, or
    // else in lines. 0 is each part.
    double per_length;
    // Shorter defects are ignored, in the same unit. 0 ignores none.
    double smallest;
    // Every score is divided by this.
    double limit;
} RlSettings;

// Where a lamp stands. x is right, y is up and z points to the camera.
typedef struct RlLamp {
    // In degrees, counter-clockwise from +x.
    double tilt;
    // In degrees from the camera's axis.
    double slant;
    // In millimetres from the middle of the part, which needs a pixel size. 0 is far away.
    double distance;
} RlLamp;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Of the library, such as "0.2.0". Use it with the header of the same version.
const char *rl_version(void);

// Sets the most threads that a call uses, up to 1024. The default, 0, is one for each processor.
enum RlStatus rl_set_threads(size_t count);

// Ends the library's own threads, while no other call is running. A later call starts them again.
void rl_stop_threads(void);

// Labels every pixel of a frame or a capture.
enum RlStatus rl_segment(const struct RlModel *model,
                         const struct RlSource *source,
                         float strictness,
                         const struct RlLabels *out);

// Names the material in a frame or a capture.
enum RlStatus rl_recognize(const struct RlModel *model,
                           const struct RlSource *source,
                           float strictness,
                           struct RlMatch *out);

// Inspects a frame or a capture. A line-scan image of any length takes bounded memory.
enum RlStatus rl_inspect(const struct RlModel *model,
                         const struct RlSource *source,
                         struct RlInspection **inspection);

// Its verdict's pointers end with it.
void rl_inspection_free(struct RlInspection *inspection);

// Gives the verdict and the defects.
enum RlStatus rl_inspection_verdict(const struct RlInspection *inspection, struct RlVerdict *verdict);

// Writes the score of each pixel, top row first. It is 0 where nothing was inspected.
enum RlStatus rl_inspection_map(const struct RlInspection *inspection, float *map, size_t count);

// Writes a byte for each pixel, top row first: 255 on the defects, and 0 elsewhere.
enum RlStatus rl_inspection_mask(const struct RlInspection *inspection, uint8_t *mask, size_t count);

// Opens a file of this release or an earlier one. It runs no code from the file.
enum RlStatus rl_model_open(const char *path, struct RlModel **model);

// No call may be using it. Its strips and inspections stay valid.
void rl_model_free(struct RlModel *model);

// Says what a model is.
enum RlStatus rl_model_info(const struct RlModel *model, struct RlModelInfo *info);

// Gives the settings of an inspector.
enum RlStatus rl_model_settings(const struct RlModel *model, struct RlSettings *settings);

// Makes another inspector that knows the same parts, with other settings. It is quick, and shares their memory.
enum RlStatus rl_model_with_settings(const struct RlModel *model,
                                     const struct RlSettings *settings,
                                     struct RlModel **changed);

// Why this thread's latest failed call failed. It is never null, and lasts until the thread's next failure.
const char *rl_last_error(void);

// Opens the JSON file that `rakelight calibrate` writes. Its corrections apply to each capture that names it.
enum RlStatus rl_rig_open(const char *path, struct RlRig **rig);

// Makes a rig of lamps alone.
enum RlStatus rl_rig_new(const struct RlLamp *lamps, size_t count, struct RlRig **rig);

// Null is allowed, here and wherever a handle is freed.
void rl_rig_free(struct RlRig *rig);

// Recovers the surface of a capture by the robust method, top row first.
//
// `normals` takes x, y and z of a unit vector for each pixel, and `albedo` one value. Either may be null.
enum RlStatus rl_recover(const struct RlSource *source,
                         float *normals,
                         size_t normal_count,
                         float *albedo,
                         size_t albedo_count);

// Begins a strip. The inspector's settings must have a per_length.
enum RlStatus rl_strip_new(const struct RlModel *model, struct RlStrip **strip);

// Takes the next lines: any number, of the width and the kind of the first. Then call rl_strip_next.
enum RlStatus rl_strip_add(struct RlStrip *strip, const struct RlSource *lines);

// Ends the strip, and judges its last stretch. Then call rl_strip_next.
enum RlStatus rl_strip_finish(struct RlStrip *strip);

// Hands over the next stretch that has been judged, for the caller to free. It is null if none is waiting.
enum RlStatus rl_strip_next(struct RlStrip *strip, struct RlInspection **stretch);

// The stretches that it has handed over stay valid.
void rl_strip_free(struct RlStrip *strip);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RAKELIGHT_H */
