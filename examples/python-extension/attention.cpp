// Attention for Python, on bf16 tensors of shape [batch, seqlen, heads, 128] in GPU memory.
// Tensors are passed by address, as PyTorch's data_ptr() gives it. Launches go to the null stream.
#include <Python.h>

#include <demo/mha_bwd.h>
#include <demo/mha_fwd.h>

#include <cmath>

namespace {

constexpr int head_size = 128;

struct Shape {
    int batch, seqlen, heads;

    int row() const { return heads * head_size; }
    int sequence() const { return seqlen * row(); }
};

int to_address(PyObject *number, void *address) {
    *static_cast<void **>(address) = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

int to_shape(PyObject *tuple, void *into) {
    auto &shape = *static_cast<Shape *>(into);
    if (!PyArg_Parse(tuple, "(iii)", &shape.batch, &shape.seqlen, &shape.heads)) return 0;
    const double bytes = 2.0 * shape.batch * shape.seqlen * shape.heads * head_size;
    if (shape.batch > 0 && shape.seqlen > 0 && shape.heads > 0 && bytes < INT_MAX) return 1;
    PyErr_SetString(PyExc_ValueError, "a tensor must hold something, and less than 2 GiB");
    return 0;
}

template <class Args> void describe(Args &args, const Shape &shape) {
    args.batch = shape.batch;
    args.seqlen_q = args.seqlen_k = args.max_seqlen_q = shape.seqlen;
    args.nhead_q = args.nhead_k = shape.heads;
    args.hdim_q = args.hdim_v = head_size;
    args.stride_q = args.stride_k = args.stride_v = args.stride_o = shape.row();
    args.nhead_stride_q = args.nhead_stride_k = args.nhead_stride_v = args.nhead_stride_o = head_size;
    args.batch_stride_q = args.batch_stride_k = args.batch_stride_v = args.batch_stride_o = shape.sequence();
    args.window_size_left = args.window_size_right = -1;
}

// A negative result means that the package has no kernel for the call.
PyObject *none_unless_declined(float result) {
    if (result < 0) return PyErr_Format(PyExc_ValueError, "no kernel serves this shape");
    Py_RETURN_NONE;
}

PyObject *forward(PyObject *, PyObject *arguments) {
    demo::mha_fwd_args args{};
    Shape shape;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&", to_shape, &shape, to_address, &args.q_ptr, to_address, &args.k_ptr,
                          to_address, &args.v_ptr, to_address, &args.o_ptr, to_address, &args.lse_ptr)) {
        return nullptr;
    }
    describe(args, shape);
    args.scale_s = 1 / std::sqrt(float{head_size});
    args.scale_p = args.scale_o = 1;
    args.nhead_stride_lse = shape.seqlen;
    args.batch_stride_lse = shape.heads * shape.seqlen;
    return none_unless_declined(demo::mha_fwd(args, demo::stream_config{}, "bf16", /*is_group_mode=*/false,
                                              demo::mask_enum::no_mask, demo::bias_enum::no_bias,
                                              /*has_lse=*/true, /*use_ext_asm=*/true));
}

PyObject *backward(PyObject *, PyObject *arguments) {
    demo::mha_bwd_args args{};
    Shape shape;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&O&O&O&O&O&O&", to_shape, &shape, to_address, &args.q_ptr, to_address,
                          &args.k_ptr, to_address, &args.v_ptr, to_address, &args.o_ptr, to_address, &args.lse_ptr,
                          to_address, &args.do_ptr, to_address, &args.dq_ptr, to_address, &args.dk_ptr, to_address,
                          &args.dv_ptr, to_address, &args.d_ptr, to_address, &args.dq_acc_ptr)) {
        return nullptr;
    }
    describe(args, shape);
    args.max_seqlen_k = shape.seqlen;
    args.scale = 1 / std::sqrt(float{head_size});
    args.p_undrop = 1;
    args.stride_do = args.stride_dq = args.stride_dk = args.stride_dv = shape.row();
    args.nhead_stride_do = args.nhead_stride_dq = args.nhead_stride_dk = args.nhead_stride_dv = head_size;
    args.batch_stride_do = args.batch_stride_dq = args.batch_stride_dk = args.batch_stride_dv = shape.sequence();
    args.nhead_stride_lsed = shape.seqlen;
    args.batch_stride_lsed = shape.heads * shape.seqlen;
    args.stride_dq_acc = head_size;
    args.nhead_stride_dq_acc = shape.seqlen * head_size;
    args.batch_stride_dq_acc = shape.sequence();
    args.split_stride_dq_acc = shape.batch * shape.sequence();
    return none_unless_declined(demo::mha_bwd(args, demo::stream_config{}, "bf16", /*is_group_mode=*/false,
                                              demo::mask_enum::no_mask, demo::bias_enum::no_bias, /*has_dbias=*/false,
                                              /*is_store_randval=*/false, /*deterministic=*/false, /*use_ext_asm=*/true,
                                              /*is_v3_atomic_fp32=*/true, /*how_v3_bf16_cvt=*/1));
}

PyMethodDef methods[] = {
    {"forward", forward, METH_VARARGS,
     "forward((batch, seqlen, heads), q, k, v, o, lse)\n\nlse is float32 [batch, heads, seqlen]."},
    {"backward", backward, METH_VARARGS,
     "backward((batch, seqlen, heads), q, k, v, o, lse, do, dq, dk, dv, scratch, zeros)\n\n"
     "scratch is like lse. zeros is float32 [batch, heads, seqlen, 128], and is overwritten."},
    {},
};

PyModuleDef module = {PyModuleDef_HEAD_INIT, "attention", "Attention from demo-mha " DEMO_MHA_VERSION, 0, methods,
                      nullptr, nullptr, nullptr, nullptr};

} // namespace

PyMODINIT_FUNC PyInit_attention() { return PyModule_Create(&module); }
