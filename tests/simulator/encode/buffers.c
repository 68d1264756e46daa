/* Registered surfaces, their mappings, and the buffers that the driver allocates. */
#include "session.h"

#include <stdlib.h>

static const char *const kind_names[OBJECT_KINDS] = {"a registered resource", "a mapped resource", "an input buffer",
                                                     "a bitstream buffer", "a motion vector buffer"};

static struct object *object_add(struct session *s, enum object_kind kind, void **handle)
{
    static atomic_uintptr_t last_handle = (uintptr_t)0xe0 << 40;
    struct object *object = allocate(sizeof *object);
    object->kind = kind;
    object->next = s->is.objects;
    *handle = object->handle = (void *)atomic_fetch_add(&last_handle, 16);
    s->is.objects = object;
    return object;
}

struct object *object_find(struct session *s, const void *handle, enum object_kind kind)
{
    for (struct object *object = s->is.objects; object; object = object->next)
        if (object->handle == handle && object->kind == kind)
            return object;
    return NULL;
}

static NVENCSTATUS not_found(struct session *s, const void *handle, enum object_kind kind)
{
    NVENCSTATUS status = kind == REGISTRATION ? NV_ENC_ERR_RESOURCE_NOT_REGISTERED
                         : kind == MAPPING    ? NV_ENC_ERR_RESOURCE_NOT_MAPPED
                                              : NV_ENC_ERR_INVALID_PARAM;
    return refuse(s, status, "HANDLE", "%p is not %s of this session", handle, kind_names[kind]);
}

static NVENCSTATUS check_shape(struct session *s, struct surface *surface, uint32_t format)
{
    struct features features = features_of(s->card, s->is.setup.format.codec);
    const struct layout *layout = surface->layout = layout_of(format);
    if (!layout || (layout->depth > 8 && !layout->rgb && !features.deep))
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-15", "the buffer format %#x is not supported", format);
    if (surface->width < 1 || surface->height < 1 || surface->width > 16384 || surface->height > 16384)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-20", "a buffer of %dx%d", surface->width, surface->height);
    return NV_ENC_SUCCESS;
}

NVENCSTATUS surface_register(struct session *s, struct surface *surface, uint32_t format, void **handle)
{
    NVENCSTATUS status = check_shape(s, surface, format);
    if (status != NV_ENC_SUCCESS)
        return status;
    if (surface->pitch % 4 || surface->pitch < surface->width * surface->layout->pixel_bytes)
        return refuse(s, NV_ENC_ERR_INVALID_PARAM, "CALL-19", "a pitch of %d bytes for %d pixels", surface->pitch,
                      surface->width);
    if (!surface->layout->full_chroma && (surface->width | surface->height) & 1)
        doubt("CALL-19", "the layout of a 4:2:0 surface of %dx%d is not known", surface->width, surface->height);
    surface_measure(surface);
    if (!device_holds(&s->is.device, surface))
        return refuse(s, NV_ENC_ERR_RESOURCE_REGISTER_FAILED, "CALL-18",
                      "%zu bytes at %#llx are not within one allocation of the session's context", surface->size,
                      (unsigned long long)surface->address);
    for (const struct object *other = s->is.objects; other; other = other->next)
        if (other->kind == REGISTRATION && other->surface.address == surface->address)
            doubt("CALL-16", "the memory at %#llx is registered already", (unsigned long long)surface->address);
    object_add(s, REGISTRATION, handle)->surface = *surface;
    device_mark(surface, NVSIM_REGISTERED, +1);
    return NV_ENC_SUCCESS;
}

NVENCSTATUS surface_map(struct session *s, void *registration, void **handle, NV_ENC_BUFFER_FORMAT *format)
{
    struct object *registered = object_find(s, registration, REGISTRATION);
    if (!registered)
        return not_found(s, registration, REGISTRATION);
    if (registered->users++)
        doubt("CALL-16", "the resource is mapped already");
    device_follow_default(&s->is.device);
    if (nvsim_cuda()) /* so that uploads queued before the mapping do not count as writes to a mapped surface */
        device_follow_input(&s->is.device);
    struct object *mapping = object_add(s, MAPPING, handle);
    mapping->surface = registered->surface;
    mapping->registration = registered;
    device_mark(&mapping->surface, NVSIM_MAPPED, +1);
    *format = (NV_ENC_BUFFER_FORMAT)mapping->surface.layout->format;
    return NV_ENC_SUCCESS;
}

NVENCSTATUS input_create(struct session *s, int width, int height, uint32_t format, void **handle)
{
    struct surface surface = {.width = width, .height = height};
    NVENCSTATUS status = check_shape(s, &surface, format);
    if (status != NV_ENC_SUCCESS)
        return status;
    surface.pitch = (width * surface.layout->pixel_bytes + 255) & ~255;
    surface_measure(&surface);
    surface.host = device_host_alloc(&s->is.device, surface.size + surface.pitch);
    if (!surface.host)
        return refuse(s, NV_ENC_ERR_OUT_OF_MEMORY, NULL, "no memory for an input buffer");
    object_add(s, INPUT_BUFFER, handle)->surface = surface;
    return NV_ENC_SUCCESS;
}

NVENCSTATUS input_lock(struct session *s, void *handle, void **data, uint32_t *pitch)
{
    struct object *input = object_find(s, handle, INPUT_BUFFER);
    if (!input)
        return not_found(s, handle, INPUT_BUFFER);
    if (input->users)
        doubt("CALL-25", "an input buffer is locked before the output that was submitted with it");
    input->locked = true;
    *data = input->surface.host;
    *pitch = input->surface.pitch;
    return NV_ENC_SUCCESS;
}

NVENCSTATUS output_create(struct session *s, enum object_kind kind, void **handle)
{
    const struct setup *setup = &s->is.setup;
    if (setup->motion_only != (kind == VECTOR_BUFFER))
        return refuse(s, NV_ENC_ERR_INVALID_CALL, "CALL-65", "this kind of session has no use for %s",
                      kind_names[kind]);
    int64_t memory = (int64_t)setup->format.width * setup->format.height / 2;
    if (!nvsim_memory_take(s->card, memory))
        return refuse(s, NV_ENC_ERR_OUT_OF_MEMORY, NULL, "no video memory for %s", kind_names[kind]);
    object_add(s, kind, handle)->memory = memory;
    return NV_ENC_SUCCESS;
}

NVENCSTATUS object_unlock(struct session *s, void *handle, bool is_input)
{
    enum object_kind kind = is_input ? INPUT_BUFFER : s->is.setup.motion_only ? VECTOR_BUFFER : OUTPUT_BUFFER;
    struct object *object = object_find(s, handle, kind);
    if (!object)
        return not_found(s, handle, kind);
    if (!object->locked && !excused(s))
        doubt("CALL-32", "%s is unlocked but was not locked", kind_names[kind]);
    /* The client's pointer dies here. */
    struct bits *bytes = &object->packet.bytes;
    size_t size = object->locked ? bytes->size : 0;
    if (size) {
        bits_clear(bytes);
        put_repeated(bytes, 0xdd, size);
    }
    object->locked = false;
    return NV_ENC_SUCCESS;
}

static void object_free(struct session *s, struct object *object)
{
    if (object->kind == REGISTRATION)
        device_mark(&object->surface, NVSIM_REGISTERED, -1);
    if (object->kind == MAPPING) {
        device_mark(&object->surface, NVSIM_MAPPED, -1);
        object->registration->users--;
    }
    device_host_free(&s->is.device, object->surface.host);
    device_free_event(&s->is.device, object->event);
    if (object->memory)
        nvsim_memory_give(s->card, object->memory);
    bits_free(&object->packet.bytes);
    struct object **link = &s->is.objects;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    free(object);
}

static struct object *mapping_of(struct session *s, const struct object *registration)
{
    struct object *object = s->is.objects;
    while (object && object->registration != registration)
        object = object->next;
    return object;
}

NVENCSTATUS object_release(struct session *s, void *handle, enum object_kind kind)
{
    struct object *object = object_find(s, handle, kind);
    /* Jobs that are being coded point to it, so wait for them. */
    bool in_use = object && object->users;
    if (in_use) {
        session_take_engine(s);
        pthread_mutex_unlock(&s->engine);
        object = s->open ? object_find(s, handle, kind) : NULL;
    }
    if (!object)
        return not_found(s, handle, kind);
    if (in_use && !excused(s))
        doubt(kind == MAPPING || kind == INPUT_BUFFER ? "CALL-25" : "CALL-51", "%s is released while %s",
              kind_names[kind], kind == REGISTRATION ? "it is mapped" : "its submission's output has not been locked");
    if (object->locked && !excused(s))
        doubt("CALL-32", "%s is destroyed while it is locked", kind_names[kind]);
    for (struct object *mapping; kind == REGISTRATION && (mapping = mapping_of(s, object));) {
        queue_forget(s, mapping);
        object_free(s, mapping);
    }
    if (in_use)
        queue_forget(s, object);
    object_free(s, object);
    return NV_ENC_SUCCESS;
}

/* Newest first, so each mapping goes before its registration. */
void objects_free(struct session *s)
{
    if (s->is.objects && !excused(s))
        doubt("CALL-51", "the session is destroyed while it has %s", kind_names[s->is.objects->kind]);
    while (s->is.objects)
        object_free(s, s->is.objects);
}
