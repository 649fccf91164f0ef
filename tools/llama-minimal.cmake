# llama-cpp-python forces llama.cpp's "common" library on, though it never loads it.
# A normal variable shadows that cache entry and halves the compile time.
set(LLAMA_BUILD_COMMON OFF)
