/** @file
 *  nvtranscode._native: the least of the library that the package needs, on Python's stable ABI.
 *
 *  The interpreter's lock is given up around every call that may wait or log. A job's callbacks take it, and run only
 *  between the job's start and its close. The log's callback never takes it, since it may run at any time. */
#ifndef NVT_PYTHON_NATIVE_H
#define NVT_PYTHON_NATIVE_H

/* Two things break an older Python if a newer one's headers were used: formats with '#' (from 3.13), which fail in any
 * build since PY_SSIZE_T_CLEAN is left undefined, and the macros that return a constant but do not count it (3.12). */
#include <Python.h>
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE

#include <nvtranscode/nvtranscode.h>

/** Runs a statement without the interpreter's lock. */
#define UNLOCKED(...)                                \
    do {                                             \
        PyThreadState *saved_ = PyEval_SaveThread(); \
        __VA_ARGS__;                                 \
        PyEval_RestoreThread(saved_);                \
    } while (0)

static inline PyObject *native_none(void)
{
    return Py_BuildValue("");
}

/** Gives a new capsule to this process. A forked child must not free it: it would wait for threads that it lacks. */
PyObject *native_capsule(void *pointer, const char *name, PyCapsule_Destructor destroy);
bool native_is_ours(PyObject *capsule);

/** Raises the package's exception for the error, and returns NULL. */
PyObject *native_raise(const nvt_error *err);

/** A str of what @p write puts in a file; NULL with an exception if memory ran out. */
PyObject *native_text(void (*write)(FILE *file, const void *subject), const void *subject);

/* Each file's functions; _native.pyi says what they take. */
extern PyMethodDef native_array_methods[], native_job_methods[], native_log_methods[];

/** The frame in a capsule, borrowed; NULL with an exception if it is none. */
nvt_frame *native_frame(PyObject *capsule);

/** Sends the library's log to the queue that take_log() empties. */
void native_capture_log(void);

#endif
