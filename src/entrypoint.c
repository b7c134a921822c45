#include <R_ext/Rdynload.h>
#include <Rinternals.h>

void R_init_exactridge_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

void R_init_exactridge(DllInfo *dll) {
  register_extendr_panic_hook();
  R_init_exactridge_extendr(dll);
}
