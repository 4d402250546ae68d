"""An output folder: C and C++ headers, CMake files and the self-test."""
