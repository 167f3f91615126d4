#ifndef SYMFENCE_LABEL_HELPERS
#define SYMFENCE_LABEL_HELPERS
/* A mangled name has no return type, so each function's type is taken from its declaration. */
namespace symfence_labels {
template <class Pointer> struct same;
template <class Function> struct same<Function *> { typedef Function type; };
template <class... Parameters> struct taking {
  template <class Result> static auto of(Result (*function)(Parameters...)) -> decltype(function);
#ifdef __cpp_noexcept_function_type
  template <class Result> static auto of(Result (*function)(Parameters...) noexcept) -> decltype(function);
#endif
};
}
#endif
