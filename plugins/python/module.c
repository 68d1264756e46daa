#include "native.h"

#include "machine_print.h"

#include <locale.h>

PyObject *native_capsule(void *pointer, const char *name, PyCapsule_Destructor destroy)
{
    PyObject *capsule = PyCapsule_New(pointer, name, destroy);
    if (capsule)
        PyCapsule_SetContext(capsule, (void *)(intptr_t)getpid());
    return capsule;
}

bool native_is_ours(PyObject *capsule)
{
    return PyCapsule_GetContext(capsule) == (void *)(intptr_t)getpid();
}

PyObject *native_raise(const nvt_error *err)
{
    PyObject *errors = PyImport_ImportModule("nvtranscode._errors");
    PyObject *message = errors ? PyUnicode_DecodeUTF8(err->message, (Py_ssize_t)strlen(err->message), "replace") : NULL;
    PyObject *error =
        message ? PyObject_CallMethod(errors, "from_status", "sO", nvt_status_name(err->status), message) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(message);
    Py_XDECREF(errors);
    return NULL;
}

PyObject *native_text(void (*write)(FILE *file, const void *subject), const void *subject)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    /* The program's locale may write numbers with a comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), own = plain ? uselocale(plain) : NULL;
    if (file)
        write(file, subject);
    if (plain) {
        uselocale(own);
        freelocale(plain);
    }
    PyObject *text =
        file && fclose(file) == 0 ? PyUnicode_FromStringAndSize(bytes, (Py_ssize_t)size) : PyErr_NoMemory();
    free(bytes);
    return text;
}

static void write_status(FILE *file, const void *machine)
{
    write_status_json(file, machine);
}

static PyObject *status(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    const nvt_machine *machine;
    nvt_error err;
    nvt_status result;
    UNLOCKED(result = nvt_machine_read(&machine, &err));
    if (result != NVT_OK)
        return native_raise(&err);
    PyObject *text = native_text(write_status, machine);
    nvt_machine_free(&machine);
    return text;
}

static PyObject *options(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    PyObject *all = PyDict_New();
    const nvt_option *option;
    for (size_t i = 0; all && (option = nvt_option_at(i)); i++)
        if (option->flags & NVT_OPTION_JOB &&
            PyDict_SetItemString(all, option->name, option->flags & NVT_OPTION_LIST ? Py_True : Py_False) < 0)
            Py_CLEAR(all);
    return all;
}

PyMODINIT_FUNC PyInit__native(void); // NOLINT(bugprone-reserved-identifier)

PyMODINIT_FUNC PyInit__native(void) // NOLINT(bugprone-reserved-identifier)
{
    static PyMethodDef methods[] = {
        {"status", status, METH_NOARGS, NULL}, {"options", options, METH_NOARGS, NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nvtranscode._native", .m_size = -1,
                                     .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, native_array_methods) < 0 ||
                   PyModule_AddFunctions(module, native_job_methods) < 0 ||
                   PyModule_AddFunctions(module, native_log_methods) < 0 ||
                   PyModule_AddStringConstant(module, "version", nvt_version()) < 0))
        Py_CLEAR(module);
    if (module)
        native_capture_log();
    return module;
}
