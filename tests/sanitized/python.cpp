// A Python interpreter that carries the sanitizers' run-time, which must be loaded before all else.
// Preloading it instead would also reach the other programs that tests start, such as Java.

#include <Python.h>

int main(int argc, char** argv) { return Py_BytesMain(argc, argv); }
