"""Tells a build where the libraries, headers and CMake files of @PACKAGE@ are."""

import os

__version__ = "@VERSION@"


def get_prefix():
    """The package's folder, for CMAKE_PREFIX_PATH or `symfence verify`."""
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "prefix")


def get_include_dir():
    """The folder to give the compiler's -I."""
    return os.path.join(get_prefix(), "include")


def get_lib_dir():
    """The folder of the static and shared libraries."""
    return os.path.join(get_prefix(), "lib")


def get_cmake_dir():
    """The value for CMake's @PACKAGE@_DIR."""
    return os.path.join(get_lib_dir(), "cmake", "@PACKAGE@")


def get_pkgconfig_dir():
    """The folder to add to PKG_CONFIG_PATH."""
    return os.path.join(get_lib_dir(), "pkgconfig")
