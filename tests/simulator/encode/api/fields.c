/* Walks every field of a struct, to check the reserved ones or to record the others. */
#include "api.h"

#include <stdio.h>

struct path {
    const struct path *parent;
    const char *name;
    int index; /* in an array, or -1 */
};

struct walk {
    const char *member;
    struct bits *lines; /* NULL when checking */
};

static void put_path(struct bits *b, const struct path *path)
{
    if (path->parent) {
        put_path(b, path->parent);
        put_text(b, ".");
    }
    put_text(b, "%s", path->name);
    if (path->index >= 0)
        put_text(b, "[%d]", path->index);
}

static void number(struct walk *w, const struct path *path, long long value)
{
    put_path(w->lines, path);
    put_text(w->lines, "=%lld\n", value);
}

static void identifier(struct walk *w, const struct path *path, GUID guid)
{
    put_path(w->lines, path);
    if (guid_name(guid))
        put_text(w->lines, "=%s\n", guid_name(guid));
    else
        put_text(w->lines, "=%08x\n", guid.Data1);
}

static void reserved(struct walk *w, const struct path *path, bool is_set)
{
    if (w->lines || !is_set)
        return;
    struct bits name = {0};
    put_path(&name, path);
    doubt("CALL-1", "%.*s is not zero", (int)name.size, name.data);
    bits_free(&name);
}

static bool any_set(const void *bytes, size_t size)
{
    return *(const char *)bytes || memcmp(bytes, (const char *)bytes + 1, size - 1) != 0;
}

#define AT(name, index)    \
    &(struct path)         \
    {                      \
        path, #name, index \
    }
#define BEGIN_STRUCT(type)                                                                                      \
    __attribute__((unused)) static void walk_##type(struct walk *w, const struct path *path, const void *given) \
    {                                                                                                           \
        const type *s = given; /* NOLINT(bugprone-macro-parentheses) */
#define END_STRUCT }
#define NUMBER(name) \
    if (w->lines)    \
        number(w, AT(name, -1), (long long)s->name);
#define POINTER(name) \
    if (w->lines)     \
        number(w, AT(name, -1), s->name != NULL);
#define IDENTIFIER(name) \
    if (w->lines)        \
        identifier(w, AT(name, -1), s->name);
#define NUMBER_ARRAY(name)                                       \
    for (int i = 0; w->lines && i < (int)COUNT_OF(s->name); i++) \
        number(w, AT(name, i), s->name[i]);
#define NESTED(type, name) walk_##type(w, AT(name, -1), &s->name);
#define NESTED_ARRAY(type, name)                     \
    for (int i = 0; i < (int)COUNT_OF(s->name); i++) \
        walk_##type(w, AT(name, i), &s->name[i]);
#define MEMBER(type, name)             \
    if (strcmp(w->member, #name) == 0) \
    NESTED(type, name)
#define RESERVED(name) reserved(w, AT(name, -1), s->name != 0);
#define RESERVED_BYTES(name) reserved(w, AT(name, -1), any_set(&s->name, sizeof s->name));
#define walk_NV_ENC_CONFIG_HEVC_VUI_PARAMETERS walk_NV_ENC_CONFIG_H264_VUI_PARAMETERS
#include "fields.inc"

NVENCSTATUS check_struct(struct session *s, enum struct_id id, const void *given, const char *member)
{
#define DESCRIPTION(type) {#type, type##_VER, walk_##type},
    static const struct {
        const char *name;
        uint32_t version;
        void (*walk)(struct walk *, const struct path *, const void *);
    } structs[] = {CHECKED_STRUCTS(DESCRIPTION)};
    if (!given)
        return refuse(s, NV_ENC_ERR_INVALID_PTR, "POINTER", "the %s is NULL", structs[id].name);
    uint32_t version = *(const uint32_t *)given;
    if (version != structs[id].version)
        return refuse(s, NV_ENC_ERR_INVALID_VERSION, "CALL-1", "the version of the %s is %#x, not %#x",
                      structs[id].name, version, structs[id].version);
    structs[id].walk(&(struct walk){.member = member}, &(struct path){NULL, structs[id].name, -1}, given);
    return NV_ENC_SUCCESS;
}

static void walk_config(struct walk *w, const struct path *path, const NV_ENC_INITIALIZE_PARAMS *init)
{
    if (init->encodeConfig)
        walk_NV_ENC_CONFIG(w, AT(encodeConfig, -1), init->encodeConfig);
}

static void finish(struct session *s, struct bits *lines)
{
    record_write(s, lines);
    bits_free(lines);
}

void record_init(struct session *s, const NV_ENC_INITIALIZE_PARAMS *init, const char *member)
{
    struct bits lines = {0};
    struct walk w = {member, &lines};
    const struct path path = {NULL, "init", -1};
    walk_NV_ENC_INITIALIZE_PARAMS(&w, &path, init);
    walk_config(&w, &path, init);
    finish(s, &lines);
}

void record_reconfigure(struct session *s, const NV_ENC_RECONFIGURE_PARAMS *change, const char *member)
{
    struct bits lines = {0};
    struct walk w = {member, &lines};
    const struct path path = {NULL, "reconfigure", s->is.reconfigured++};
    walk_NV_ENC_RECONFIGURE_PARAMS(&w, &path, change);
    walk_config(&w, &(struct path){&path, "reInitEncodeParams", -1}, &change->reInitEncodeParams);
    finish(s, &lines);
}

static void put_hex(struct bits *lines, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put_text(lines, "%02x", bytes[i]);
    put_text(lines, "\n");
}

static void record_messages(struct bits *lines, const struct path *path, const char *name, const struct bits *messages)
{
    for (size_t at = 0, index = 0; at < messages->size; index++) {
        uint32_t head[2];
        memcpy(head, messages->data + at, sizeof head);
        put_path(lines, &(struct path){path, name, (int)index});
        put_text(lines, "=%u:", head[0]);
        put_hex(lines, messages->data + at + sizeof head, head[1]);
        at += sizeof head + head[1];
    }
}

void record_picture(struct session *s, const NV_ENC_PIC_PARAMS *picture, const struct job *job, const char *member)
{
    struct bits lines = {0};
    const struct path path = {NULL, job ? "picture" : "eos", (int)s->is.submitted};
    walk_NV_ENC_PIC_PARAMS(&(struct walk){member, &lines}, &path, picture);
    if (job) {
        record_messages(&lines, &path, "payload", &job->messages);
        record_messages(&lines, &path, "hdr", &job->idr_messages);
    }
    if (job && job->map.size) {
        put_path(&lines, &(struct path){&path, "map=", -1});
        put_hex(&lines, job->map.data, job->map.size);
    }
    finish(s, &lines);
}
