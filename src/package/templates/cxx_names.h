/* Written by symfence: the packaged names of the C++ exports. It follows the library's headers.
   Define @PREFIX@_ADOPTED to leave the renaming to `symfence adopt`. */
#ifndef @PREFIX@_ADOPTED
@LABELS@#endif
