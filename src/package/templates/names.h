/* Written by symfence: the package's version, and the packaged names of its C exports. */
#ifndef @PREFIX@_PACKAGE_VERSION
#define @PREFIX@_PACKAGE_VERSION "@VERSION@"
#define @PREFIX@_PACKAGE_VERSION_MAJOR @MAJOR@
#define @PREFIX@_PACKAGE_VERSION_MINOR @MINOR@
#define @PREFIX@_PACKAGE_VERSION_PATCH @PATCH@

@MACROS@#endif
