#include "cuda_memory.h"

#ifdef NVT_WITH_CUDA

#include <dlfcn.h>
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

typedef struct Library {
    __typeof__(gst_cuda_load_library) *load_library;
    __typeof__(gst_cuda_context_get_handle) *context_get_handle;
    __typeof__(gst_cuda_handle_context_query) *handle_context_query;
    __typeof__(gst_cuda_buffer_pool_new) *buffer_pool_new;
    /* From 1.24. Before that, an element finishes its work on a buffer before it pushes it. */
    void *(*memory_get_stream)(GstMemory *memory);
    void *(*stream_get_handle)(void *stream);
} Library;

#define FIND(name) (library.name = dlsym(handle, "gst_cuda_" #name))

static gpointer load(gpointer unused)
{
    (void)unused;
    static Library library;
    void *handle = dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
    if (!handle || !FIND(load_library) || !FIND(context_get_handle) || !FIND(handle_context_query) ||
        !FIND(buffer_pool_new) || !library.load_library())
        return NULL;
    if (FIND(stream_get_handle))
        FIND(memory_get_stream);
    return &library;
}

static const Library *gstcuda(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}

static GstCudaMemory *cuda_memory(GstBuffer *buffer)
{
    GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
    return memory && gst_memory_is_type(memory, GST_CUDA_MEMORY_TYPE_NAME) && gstcuda() ? (GstCudaMemory *)memory
                                                                                        : NULL;
}

bool gst_nvt_cuda_source(GstNvtEnc *self, GstBuffer *buffer, GstNvtCudaSource *source)
{
    GstCudaMemory *memory = cuda_memory(buffer);
    if (!memory)
        return false;
    if (!g_ptr_array_find(self->used_contexts, memory->context, NULL))
        g_ptr_array_add(self->used_contexts, gst_object_ref(memory->context));
    const Library *cuda = gstcuda();
    void *stream = cuda->memory_get_stream ? cuda->memory_get_stream(&memory->mem) : NULL;
    *source = (GstNvtCudaSource){cuda->context_get_handle(memory->context),
                                 stream ? cuda->stream_get_handle(stream) : NULL, GST_MAP_CUDA};
    return true;
}

/* -1 unless the option is an index. */
static int gpu_index(const char *gpu)
{
    gint64 index;
    return gpu && g_ascii_string_to_signed(gpu, 10, 0, G_MAXINT, &index, NULL) ? (int)index : -1;
}

void *gst_nvt_cuda_context_for(GstNvtEnc *self, GstBuffer *buffer, const char *gpu)
{
    GstNvtCudaSource source;
    if (!gst_nvt_cuda_source(self, buffer, &source))
        return NULL;
    guint device;
    g_object_get(cuda_memory(buffer)->context, "cuda-device-id", &device, NULL);
    bool elsewhere = gpu && g_ascii_strcasecmp(gpu, "auto") != 0 && gpu_index(gpu) != (int)device;
    return elsewhere ? NULL : source.context;
}

static GstCudaContext *shared_context(GstNvtEnc *self)
{
    GST_OBJECT_LOCK(self);
    GstCudaContext *context = self->cuda_context ? gst_object_ref(self->cuda_context) : NULL;
    GST_OBJECT_UNLOCK(self);
    return context;
}

/* Upstream has a context by the time it negotiates CUDA memory. One that will not share it keeps its own pool. */
GstBufferPool *gst_nvt_cuda_pool(GstNvtEnc *self)
{
    g_autoptr(GstQuery) query = gst_query_new_context(GST_CUDA_CONTEXT_TYPE);
    GstContext *found = NULL;
    if (gst_pad_peer_query(self->parent.sinkpad, query))
        gst_query_parse_context(query, &found);
    if (found)
        gst_element_set_context(GST_ELEMENT(self), found);

    GstCudaContext *context = shared_context(self);
    GstBufferPool *pool = context && gstcuda() ? gstcuda()->buffer_pool_new(context) : NULL;
    gst_clear_object(&context);
    return pool;
}

void gst_nvt_cuda_set_context(GstNvtEnc *self, GstContext *context)
{
    const GValue *value = gst_structure_get_value(gst_context_get_structure(context), GST_CUDA_CONTEXT_TYPE);
    if (!gst_context_has_context_type(context, GST_CUDA_CONTEXT_TYPE) || !value || !G_VALUE_HOLDS_OBJECT(value))
        return;
    GST_OBJECT_LOCK(self);
    gst_object_replace(&self->cuda_context, g_value_get_object(value));
    GST_OBJECT_UNLOCK(self);
}

bool gst_nvt_cuda_answer(GstNvtEnc *self, GstQuery *query)
{
    GstCudaContext *context = GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT ? shared_context(self) : NULL;
    bool answered = context && gstcuda() && gstcuda()->handle_context_query(GST_ELEMENT(self), query, context);
    gst_clear_object(&context);
    return answered;
}

#else

bool gst_nvt_cuda_source(GstNvtEnc *self, GstBuffer *buffer, GstNvtCudaSource *source)
{
    (void)self, (void)buffer, (void)source;
    return false;
}

void *gst_nvt_cuda_context_for(GstNvtEnc *self, GstBuffer *buffer, const char *gpu)
{
    (void)self, (void)buffer, (void)gpu;
    return NULL;
}

GstBufferPool *gst_nvt_cuda_pool(GstNvtEnc *self)
{
    (void)self;
    return NULL;
}

void gst_nvt_cuda_set_context(GstNvtEnc *self, GstContext *context)
{
    (void)self, (void)context;
}

bool gst_nvt_cuda_answer(GstNvtEnc *self, GstQuery *query)
{
    (void)self, (void)query;
    return false;
}

#endif
