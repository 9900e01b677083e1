// libacl_op_compiler.so is empty. Foothill has none of its calls, but ggml links it, and torch_npu
// looks up calls of libascendcl.so through its handle.
