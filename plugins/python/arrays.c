/* Other packages' memory: DLPack's description of it, pictures into frames, and sound into floats. */
#include "native.h"

#include <dlpack/dlpack.h>
#include <math.h>

#define IMPORTER "nvtranscode.importer"
#define FRAME "nvtranscode.frame"
#define FAR_BEYOND_FULL_SCALE 16 /* a loud mix stays below it */

static PyObject *tuple_of(const int64_t *numbers, int count)
{
    if (!numbers && count > 0)
        return native_none();
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* The capsule is not marked as used, so it goes on owning the tensor. */
static PyObject *read_dlpack(PyObject *module, PyObject *capsule)
{
    (void)module;
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    if (!managed)
        return NULL;
    const DLTensor *t = &managed->dl_tensor;
    return Py_BuildValue("KNNii", (unsigned long long)(uintptr_t)t->data + t->byte_offset, tuple_of(t->shape, t->ndim),
                         tuple_of(t->strides, t->ndim), t->dtype.lanes == 1 ? t->dtype.code : -1, t->dtype.bits / 8);
}

static PyObject *address_of(PyObject *module, PyObject *bytes)
{
    (void)module;
    char *data = PyBytes_AsString(bytes);
    return data ? PyLong_FromVoidPtr(data) : NULL;
}

static void destroy_importer(PyObject *capsule)
{
    nvt_importer *importer = PyCapsule_GetPointer(capsule, IMPORTER);
    if (native_is_ours(capsule))
        UNLOCKED(nvt_importer_destroy(&importer));
}

static PyObject *importer_create(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    nvt_importer *importer;
    nvt_error err;
    if (nvt_importer_create(&importer, &err) != NVT_OK)
        return native_raise(&err);
    PyObject *capsule = native_capsule(importer, IMPORTER, destroy_importer);
    if (!capsule)
        nvt_importer_destroy(&importer);
    return capsule;
}

nvt_frame *native_frame(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, FRAME);
}

static void drop_frame(PyObject *capsule)
{
    nvt_frame *frame = native_frame(capsule);
    if (native_is_ours(capsule))
        UNLOCKED(nvt_frame_unref(&frame));
}

static PyObject *import_picture(PyObject *module, PyObject *args)
{
    (void)module;
    PyObject *capsule, *owner;
    unsigned long long address;
    long long strides[3];
    int type, channels, deep;
    nvt_array array = {.size = sizeof array};
    if (!PyArg_ParseTuple(args, "O(KiiiiLLLffpiO)", &capsule, &address, &type, &channels, &array.width, &array.height,
                          &strides[0], &strides[1], &strides[2], &array.black, &array.white, &deep, &array.cuda_device,
                          &owner))
        return NULL;
    nvt_importer *importer = PyCapsule_GetPointer(capsule, IMPORTER);
    if (!importer)
        return NULL;
    array.data = (const void *)(uintptr_t)address;
    array.type = type;
    array.channels = channels;
    array.row_stride = strides[0];
    array.pixel_stride = strides[1];
    array.channel_stride = strides[2];
    array.deep = deep;
    array.cuda = array.cuda_device >= 0;

    nvt_frame *frame;
    nvt_error err = {NVT_ERR_NO_MEMORY, "too many frames are waiting to be encoded"};
    nvt_status status;
    UNLOCKED(status = nvt_frame_import(importer, &array, &frame, &err));
    if (status != NVT_OK)
        return native_raise(&err);
    PyObject *made = native_capsule(frame, FRAME, drop_frame);
    if (!made)
        nvt_frame_unref(&frame);
    return made;
}

static float from_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 31 ? NAN : ldexpf((float)(exponent ? fraction + 1024 : 2 * fraction), exponent - 25);
    return half >> 15 ? -size : size;
}

static float load_sample(const char *at, nvt_sample_type type)
{
    union {
        uint16_t half;
        int16_t whole;
        uint32_t bits;
        float single;
        double twice;
    } sample;
    memcpy(&sample, at, type == NVT_SAMPLE_FLOAT64 ? 8 : type == NVT_SAMPLE_FLOAT32 ? 4 : 2);
    if (type == NVT_SAMPLE_BFLOAT16)
        sample.bits = (uint32_t)sample.half << 16;
    float value = type == NVT_SAMPLE_INT16     ? (float)sample.whole / 32768
                  : type == NVT_SAMPLE_FLOAT16 ? from_half(sample.half)
                  : type == NVT_SAMPLE_FLOAT64 ? (float)sample.twice
                                               : sample.single;
    return isfinite(value) ? value : 0;
}

static PyObject *interleave(PyObject *module, PyObject *args)
{
    (void)module;
    unsigned long long address;
    int type, count, channels;
    Py_ssize_t step, channel_step;
    if (!PyArg_ParseTuple(args, "Kiiinn", &address, &type, &count, &channels, &step, &channel_step))
        return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)sizeof(float) * count * channels);
    char *to = bytes ? PyBytes_AsString(bytes) : NULL;
    int far_out = 0;
    for (int i = 0; to && i < count * channels; i++) {
        float value =
            load_sample((const char *)(uintptr_t)address + i / channels * step + i % channels * channel_step, type);
        memcpy(to + i * sizeof value, &value, sizeof value);
        far_out += fabsf(value) > FAR_BEYOND_FULL_SCALE;
    }
    if (far_out <= count * channels / 20) /* as for pictures */
        return bytes;
    Py_XDECREF(bytes);
    return native_raise(
        &(nvt_error){NVT_ERR_INVALID,
                     "the sound's floats go far beyond -1 to 1; scale them to that range, or give 16-bit integers"});
}

PyMethodDef native_array_methods[] = {
    {"read_dlpack", read_dlpack, METH_O, NULL},
    {"address_of", address_of, METH_O, NULL},
    {"importer_create", importer_create, METH_NOARGS, NULL},
    {"import_picture", import_picture, METH_VARARGS, NULL},
    {"interleave", interleave, METH_VARARGS, NULL},
    {0},
};
