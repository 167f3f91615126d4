
# Only the runtime's library is needed: not its headers, nor its CMake files.
find_library(@VARIABLE@
  NAMES @SONAME@
  HINTS ${@ROOT_VARIABLE@} ENV @ROOT_VARIABLE@
  PATHS ENV LIBRARY_PATH ENV LD_LIBRARY_PATH @USUAL_ROOT@
  PATH_SUFFIXES lib lib64
  DOC "The @RUNTIME@ runtime library")
if(NOT @VARIABLE@)
  set(@PACKAGE@_FOUND FALSE)
  set(@PACKAGE@_NOT_FOUND_MESSAGE
    "@PACKAGE@ needs @SONAME@: set @ROOT_VARIABLE@ to its prefix, or @VARIABLE@ to the file.")
  return()
endif()
# Its real folder is the one that holds what it needs in turn.
get_filename_component(_@PACKAGE@_runtime "${@VARIABLE@}" REALPATH)
