# cmake -DINPUT=FILE -DOUTPUT=FILE.c -DSYMBOL=NAME -P embed_file.cmake
# Writes C that defines NAME as the bytes of INPUT, and NAME_size.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${digits}")
file(WRITE ${OUTPUT}
  "static const char bytes[] __attribute__((aligned(8))) = {${bytes}};\n"
  "const char* const ${SYMBOL} = bytes;\n"
  "const unsigned long ${SYMBOL}_size = sizeof bytes;\n")
