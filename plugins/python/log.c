/* The library's log waits here until a Python thread takes it. */
#include "native.h"

#include <pthread.h>

enum { MAX_LINES = 256 };

typedef struct log_line {
    nvt_log_level level;
    char *text;
} log_line;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static log_line lines[MAX_LINES];
static int count;

/* Lesser lines get half of the room, so that they crowd out no warning. */
static void keep(void *user, nvt_log_level level, const char *text)
{
    (void)user;
    if (level >= NVT_LOG_DEBUG)
        return;
    pthread_mutex_lock(&mutex);
    if (count < (level <= NVT_LOG_NOTICE ? MAX_LINES : MAX_LINES / 2) && (lines[count].text = strdup(text)))
        lines[count++].level = level;
    pthread_mutex_unlock(&mutex);
}

void native_capture_log(void)
{
    nvt_set_log(keep, NULL);
    nvt_capture_ffmpeg_log();
}

static PyObject *take_log(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    log_line taken[MAX_LINES];
    pthread_mutex_lock(&mutex);
    int size = count;
    memcpy(taken, lines, (size_t)size * sizeof *taken);
    count = 0;
    pthread_mutex_unlock(&mutex);

    PyObject *list = PyList_New(size);
    for (int i = 0; i < size; i++) {
        PyObject *item = list ? Py_BuildValue("iy", taken[i].level, taken[i].text) : NULL;
        if (!item || PyList_SetItem(list, i, item) < 0)
            Py_CLEAR(list);
        free(taken[i].text);
    }
    return list;
}

PyMethodDef native_log_methods[] = {{"take_log", take_log, METH_NOARGS, NULL}, {0}};
