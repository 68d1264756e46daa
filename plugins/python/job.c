/* A job on a thread of the library's. No call here waits for longer than a moment, so that Python sees its signals. */
#include "native.h"

#include "report_json.h"

#define JOB "nvtranscode.job"

enum { MOMENT_MS = 50 };

typedef struct job {
    nvt_job *job;    /* NULL once closed */
    PyObject *hooks; /* has report(), write() and read(); held from the start until the close */
    /* A signal's exception can hide from Python that a call was made, so making it again does nothing. */
    long long next_frame, next_sample; /* the least that a send may start with */
} job;

static void close_job(job *j)
{
    nvt_job *closing = j->job;
    j->job = NULL;
    UNLOCKED(nvt_job_destroy(&closing));
    Py_CLEAR(j->hooks);
}

static void destroy(PyObject *capsule)
{
    job *j = PyCapsule_GetPointer(capsule, JOB);
    if (native_is_ours(capsule))
        close_job(j);
    free(j);
}

/* For the format "O&". */
static int to_job(PyObject *capsule, job **j)
{
    *j = PyCapsule_GetPointer(capsule, JOB);
    return *j != NULL;
}

/* False with an exception. */
static bool configure(nvt_config *config, PyObject *settings)
{
    for (Py_ssize_t i = 0; i < PyList_Size(settings); i++) {
        const char *name, *value;
        int appends;
        nvt_error err;
        nvt_status status;
        if (!PyArg_ParseTuple(PyList_GetItem(settings, i), "syp", &name, &value, &appends))
            return false;
        UNLOCKED(status = (appends ? nvt_config_add : nvt_config_set)(config, name, value, &err));
        if (status != NVT_OK)
            return native_raise(&err);
    }
    return true;
}

static PyObject *job_create(PyObject *module, PyObject *settings)
{
    (void)module;
    nvt_config *config = nvt_config_create();
    job *j = calloc(1, sizeof *j);
    PyObject *capsule = config && j ? native_capsule(j, JOB, destroy) : NULL;
    if (!config || !j)
        PyErr_NoMemory();
    nvt_error err;
    nvt_status status = NVT_OK;
    if (!capsule)
        free(j);
    else if (configure(config, settings))
        UNLOCKED(status = nvt_job_create(config, &j->job, &err));
    else
        Py_CLEAR(capsule);
    nvt_config_destroy(&config);
    if (status == NVT_OK)
        return capsule;
    Py_XDECREF(capsule);
    return native_raise(&err);
}

/* Takes the result of a hook, which keeps its own exceptions and gives None for them. */
static bool succeeded(PyObject *result)
{
    bool done = result && result != Py_None;
    if (!result)
        PyErr_Clear();
    Py_XDECREF(result);
    return done;
}

static void write_report(FILE *file, const void *report)
{
    write_report_json(file, report);
}

static void on_progress(void *user, const nvt_report *report)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *text = native_text(write_report, report);
    succeeded(text ? PyObject_CallMethod(user, "report", "Oid", text, report->finished, report->duration) : NULL);
    Py_XDECREF(text);
    PyGILState_Release(state);
}

static int on_write(void *user, int64_t offset, const uint8_t *data, size_t size)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *bytes = PyBytes_FromStringAndSize((const char *)data, (Py_ssize_t)size);
    bool done = succeeded(bytes ? PyObject_CallMethod(user, "write", "LO", (long long)offset, bytes) : NULL);
    Py_XDECREF(bytes);
    PyGILState_Release(state);
    return done ? 0 : EIO;
}

static int on_read(void *user, int64_t offset, uint8_t *data, size_t size)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *bytes = PyObject_CallMethod(user, "read", "Ln", (long long)offset, (Py_ssize_t)size);
    bool whole = bytes && PyBytes_Check(bytes) && PyBytes_Size(bytes) == (Py_ssize_t)size;
    if (whole)
        memcpy(data, PyBytes_AsString(bytes), size);
    succeeded(bytes);
    PyGILState_Release(state);
    return whole ? 0 : EIO;
}

static PyObject *job_start(PyObject *module, PyObject *args)
{
    (void)module;
    job *j;
    PyObject *hooks;
    int writes, seeks, reads;
    nvt_track_info tracks[] = {{.size = sizeof *tracks}, {.size = sizeof *tracks, .codec = "pcm_f32le"}};
    nvt_job_ends ends = {.size = sizeof ends, .tracks = tracks, .progress = on_progress};
    if (!PyArg_ParseTuple(args, "O&O(ppp)iii", to_job, &j, &hooks, &writes, &seeks, &reads, &ends.track_count,
                          &tracks[1].sample_rate, &tracks[1].channels))
        return NULL;
    if (j->hooks)
        return native_none();
    ends.user = hooks;
    ends.write = writes ? on_write : NULL;
    ends.seekable = seeks;
    ends.read = reads ? on_read : NULL;
    nvt_error err;
    nvt_status status;
    UNLOCKED(status = nvt_job_start(j->job, &ends, &err));
    if (status != NVT_OK)
        return native_raise(&err);
    Py_INCREF(hooks);
    j->hooks = hooks;
    return native_none();
}

static PyObject *answer(nvt_status status, nvt_error *err)
{
    if (status >= 0 && status != NVT_DAMAGED)
        return PyUnicode_FromString(status == NVT_AGAIN ? "again" : status == NVT_END ? "end" : "ok");
    if (status == NVT_DAMAGED)
        *err = (nvt_error){status, "part of the input was lost"};
    return native_raise(err);
}

static PyObject *job_send_frame(PyObject *module, PyObject *args)
{
    (void)module;
    job *j;
    PyObject *capsule;
    long long number;
    nvt_frame *frame = PyArg_ParseTuple(args, "O&OL", to_job, &j, &capsule, &number) ? native_frame(capsule) : NULL;
    if (!frame)
        return NULL;
    nvt_error err;
    if (number < j->next_frame)
        return answer(NVT_OK, &err);
    nvt_status status;
    nvt_frame_set_time(frame, number, 1);
    UNLOCKED(status = nvt_job_send_frame(j->job, frame, MOMENT_MS, &err));
    j->next_frame = number + (status == NVT_OK);
    return answer(status, &err);
}

static PyObject *job_send_audio(PyObject *module, PyObject *args)
{
    (void)module;
    job *j;
    PyObject *floats;
    long long first;
    if (!PyArg_ParseTuple(args, "O&SL", to_job, &j, &floats, &first))
        return NULL;
    nvt_packet packet = {.data = (const uint8_t *)PyBytes_AsString(floats),
                         .size = (size_t)PyBytes_Size(floats),
                         .pts = first,
                         .dts = NVT_NO_TIME};
    nvt_error err;
    if (first < j->next_sample)
        return answer(NVT_OK, &err);
    nvt_status status;
    UNLOCKED(status = nvt_job_send_packet(j->job, 1, &packet, MOMENT_MS, &err));
    j->next_sample = first + (status == NVT_OK);
    return answer(status, &err);
}

static PyObject *job_drain(PyObject *module, PyObject *capsule)
{
    (void)module;
    job *j;
    if (!to_job(capsule, &j))
        return NULL;
    UNLOCKED(nvt_job_drain(j->job));
    return native_none();
}

static PyObject *job_cancel(PyObject *module, PyObject *capsule)
{
    (void)module;
    job *j;
    if (!to_job(capsule, &j))
        return NULL;
    nvt_job_cancel(j->job);
    return native_none();
}

static PyObject *job_wait(PyObject *module, PyObject *capsule)
{
    (void)module;
    job *j;
    if (!to_job(capsule, &j))
        return NULL;
    nvt_error err;
    nvt_status status;
    UNLOCKED(status = nvt_job_receive(j->job, NULL, NULL, MOMENT_MS, &err));
    return answer(status, &err);
}

static PyObject *job_close(PyObject *module, PyObject *capsule)
{
    (void)module;
    job *j;
    if (!to_job(capsule, &j))
        return NULL;
    close_job(j);
    return native_none();
}

PyMethodDef native_job_methods[] = {
    {"job_create", job_create, METH_O, NULL},
    {"job_start", job_start, METH_VARARGS, NULL},
    {"job_send_frame", job_send_frame, METH_VARARGS, NULL},
    {"job_send_audio", job_send_audio, METH_VARARGS, NULL},
    {"job_drain", job_drain, METH_O, NULL},
    {"job_cancel", job_cancel, METH_O, NULL},
    {"job_wait", job_wait, METH_O, NULL},
    {"job_close", job_close, METH_O, NULL},
    {0},
};
