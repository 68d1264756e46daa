/** @file
 *  The part of the stand-in that knows the structs. It is compiled once for each header, whose version is API. */
#ifndef NVSIM_ENCODE_API_H
#define NVSIM_ENCODE_API_H

#include "session.h"

#include <string.h>

/* Each copy has names of its own. */
#define JOINED(name, api) name##_##api
#define NAME_FOR(name, api) JOINED(name, api)
#define check_struct NAME_FOR(check_struct, API)
#define record_init NAME_FOR(record_init, API)
#define record_reconfigure NAME_FOR(record_reconfigure, API)
#define record_picture NAME_FOR(record_picture, API)
#define guid_name NAME_FOR(guid_name, API)
#define find_codec NAME_FOR(find_codec, API)
#define find_profile NAME_FOR(find_profile, API)
#define find_preset NAME_FOR(find_preset, API)
#define fill_queries NAME_FOR(fill_queries, API)
#define preset_config NAME_FOR(preset_config, API)
#define configure NAME_FOR(configure, API)
#define configure_codec NAME_FOR(configure_codec, API)
#define submit_picture NAME_FOR(submit_picture, API)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/** The body of an entry point: @p work runs with `s` locked, unless the call has failed already. */
#define ENTRY(function, call_flags, work)                           \
    struct call call = {.name = (function), .flags = (call_flags)}; \
    if (call_begin(&call, handle)) {                                \
        struct session *s = call.session;                           \
        call.status = (work);                                       \
    }                                                               \
    return call_end(&call)

/** Returns the status unless it is success. */
#define TRY(expression)                   \
    do {                                  \
        NVENCSTATUS tried = (expression); \
        if (tried != NV_ENC_SUCCESS)      \
            return tried;                 \
    } while (0)

/** Refuses a setting when the condition holds. */
#define REFUSE_IF(condition, rule, ...)                                    \
    do {                                                                   \
        if (condition)                                                     \
            return refuse(s, NV_ENC_ERR_INVALID_PARAM, rule, __VA_ARGS__); \
    } while (0)

static inline bool same_guid(GUID a, GUID b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* fields.c */

#define CHECKED_STRUCTS(X)                  \
    X(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS) \
    X(NV_ENC_CAPS_PARAM)                    \
    X(NV_ENC_PRESET_CONFIG)                 \
    X(NV_ENC_CONFIG)                        \
    X(NV_ENC_INITIALIZE_PARAMS)             \
    X(NV_ENC_RECONFIGURE_PARAMS)            \
    X(NV_ENC_REGISTER_RESOURCE)             \
    X(NV_ENC_MAP_INPUT_RESOURCE)            \
    X(NV_ENC_CREATE_INPUT_BUFFER)           \
    X(NV_ENC_LOCK_INPUT_BUFFER)             \
    X(NV_ENC_CREATE_BITSTREAM_BUFFER)       \
    X(NV_ENC_PIC_PARAMS)                    \
    X(NV_ENC_LOCK_BITSTREAM)                \
    X(NV_ENC_SEQUENCE_PARAM_PAYLOAD)        \
    X(NV_ENC_CREATE_MV_BUFFER)              \
    X(NV_ENC_MEONLY_PARAMS)
#define STRUCT_ID(type) ID_##type,
enum struct_id { CHECKED_STRUCTS(STRUCT_ID) };

/** Checks the pointer, the version and the reserved fields. @p member names the member of a union that is in use. */
NVENCSTATUS check_struct(struct session *s, enum struct_id id, const void *given, const char *member);
#define CHECK(type, given) TRY(check_struct(s, ID_##type, given, ""))

void record_init(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const char *member);
void record_reconfigure(struct session *s, const NV_ENC_RECONFIGURE_PARAMS *change, const char *member);
void record_picture(struct session *s, const NV_ENC_PIC_PARAMS *picture, const struct job *job, const char *member);

/* queries.c */

struct preset {
    const GUID *guid;
    const char *name;
    int speed;
    NV_ENC_TUNING_INFO tuning; /* which only the old presets have */
};

/** NULL for one that is not known. */
const char *guid_name(GUID guid);
NVENCSTATUS find_codec(struct session *s, GUID guid, enum codec *codec);

/** As the codec's standard numbers it, with H.264's constraint flags in the next byte; 0 is automatic, -1 unknown. */
int find_profile(GUID guid, enum codec codec);
const struct preset *find_preset(GUID guid);
void fill_queries(NV_ENCODE_API_FUNCTION_LIST *list);

/* presets.c, configure.c, configure_codec.c and picture.c */

NVENCSTATUS preset_config(struct session *s, enum codec codec, const struct preset *preset, NV_ENC_TUNING_INFO tuning,
                          NV_ENC_CONFIG *config);

/** Checks the settings, and translates them. @p config gets those in effect, which may be a preset's. */
NVENCSTATUS configure(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, NV_ENC_CONFIG *config,
                      struct setup *setup);
NVENCSTATUS configure_codec(struct session *s, const NV_ENC_CONFIG *config, struct setup *setup);
NVENCSTATUS submit_picture(struct session *s, const NV_ENC_PIC_PARAMS *picture);

static inline const char *config_member(const NV_ENC_INITIALIZE_PARAMS *init)
{
    bool h264 = same_guid(init->encodeGUID, NV_ENC_CODEC_H264_GUID);
    if (!h264 && !same_guid(init->encodeGUID, NV_ENC_CODEC_HEVC_GUID))
        return "av1Config";
    return h264 ? "h264Config" : "hevcConfig";
}

#endif
