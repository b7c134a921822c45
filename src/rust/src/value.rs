//! Read-only views of R objects. A value of the wrong type is a bug in the R code, and panics.

use extendr_api::prelude::*;
use extendr_ffi::{
    DATAPTR_RO, R_NamesSymbol, R_NilValue, Rf_getAttrib, Rf_ncols, Rf_nrows, Rf_xlength,
};
use extendr_ffi::{R_CHAR, SEXP, SEXPTYPE, STRING_ELT, TYPEOF, VECTOR_ELT};
use faer::MatRef;
use std::ffi::{CStr, c_int, c_void};
use std::marker::PhantomData;

/// A part of an entry point's argument, which R keeps alive and in place for the whole call.
///
/// extendr's own slices ask R for a writable pointer, which copies a shared ALTREP vector.
///
/// A `Value` is neither `Send` nor `Sync`, so every call to R below is on R's thread. Its object is
/// reachable from a protected `Robj`, so it is live.
#[derive(Clone, Copy)]
pub struct Value<'a>(SEXP, PhantomData<&'a Robj>);

/// The payload with which a call unwinds when R cannot produce a lazy vector's values.
pub struct Unreadable;

unsafe extern "C" {
    fn ALTREP(object: *mut c_void) -> c_int;
    fn R_ToplevelExec(body: unsafe extern "C" fn(*mut c_void), data: *mut c_void) -> c_int;
}

unsafe extern "C" fn materialise(object: *mut c_void) {
    // SAFETY: the caller passes a vector, and R_ToplevelExec ends any jump. This frame owns nothing.
    unsafe { DATAPTR_RO(object.cast()) };
}

impl<'a> Value<'a> {
    pub fn new(object: &'a Robj) -> Self {
        // SAFETY: `object` protects it for as long as the borrow lasts.
        Self(unsafe { object.get() }, PhantomData)
    }

    pub fn object(self) -> Robj {
        // SAFETY: the object is live, and the new `Robj` protects it again.
        unsafe { Robj::from_sexp(self.0) }
    }

    fn kind(self) -> SEXPTYPE {
        // SAFETY: any live object has a type.
        unsafe { TYPEOF(self.0) }
    }

    /// An ALTREP vector computes its values when they are first read, which can raise an R error.
    /// That must not jump over Rust's frames.
    fn materialised(self) -> SEXP {
        // SAFETY: the object is live, and R_ToplevelExec ends any jump from `materialise`.
        if unsafe { ALTREP(self.0.cast()) != 0 && R_ToplevelExec(materialise, self.0.cast()) == 0 }
        {
            std::panic::resume_unwind(Box::new(Unreadable));
        }
        self.0
    }

    fn len(self) -> usize {
        // SAFETY: any live object has a length.
        unsafe { Rf_xlength(self.0) as usize }
    }

    /// `None` for `NULL`.
    pub fn present(self) -> Option<Self> {
        (self.kind() != SEXPTYPE::NILSXP).then_some(self)
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        assert!(self.kind() == SEXPTYPE::VECSXP, "expected a list");
        // SAFETY: the object is a list, and `k` is below its length.
        let item = move |k: usize| unsafe { VECTOR_ELT(self.0, k as isize) };
        (0..self.len()).map(move |k| Self(item(k), PhantomData))
    }

    /// The list's element of this name, or `NULL`.
    pub fn get(self, name: &str) -> Self {
        // SAFETY: a list's names are its own attribute, so reading them allocates nothing.
        let names = Self(unsafe { Rf_getAttrib(self.0, R_NamesSymbol) }, PhantomData);
        let found = self.items().enumerate().find(|&(k, _)| names.text_at(k) == name);
        // SAFETY: R sets this constant before any package is loaded.
        found.map_or(Self(unsafe { R_NilValue }, PhantomData), |(_, value)| value)
    }

    fn text_at(self, k: usize) -> &'a str {
        assert!(self.kind() == SEXPTYPE::STRSXP && k < self.len(), "expected text");
        // SAFETY: the object is text, `k` is below its length, and R's strings end in a nul.
        unsafe { CStr::from_ptr(R_CHAR(STRING_ELT(self.materialised(), k as isize))) }
            .to_str()
            .expect("expected UTF-8")
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        (0..self.len()).map(move |k| self.text_at(k))
    }

    pub fn text(self) -> &'a str {
        self.text_at(0)
    }

    /// The option that this text names.
    pub fn choice<T, const N: usize>(self, options: [(&str, T); N]) -> T {
        let found = options.into_iter().find(|(name, _)| *name == self.text());
        found.unwrap_or_else(|| panic!("unknown option {}", self.text())).1
    }

    /// # Safety
    /// The object must be a vector whose elements are of type `T`.
    unsafe fn slice<T>(self) -> &'a [T] {
        if self.len() == 0 {
            return &[];
        }
        // SAFETY: the vector has so many elements of type `T`, which R neither moves nor changes.
        unsafe { std::slice::from_raw_parts(DATAPTR_RO(self.materialised()).cast(), self.len()) }
    }

    pub fn is_real(self) -> bool {
        self.kind() == SEXPTYPE::REALSXP
    }

    pub fn reals(self) -> &'a [f64] {
        assert!(self.is_real(), "expected doubles");
        // SAFETY: the type was just asserted.
        unsafe { self.slice() }
    }

    /// Integers or logicals.
    pub fn integers(self) -> &'a [i32] {
        assert!(matches!(self.kind(), SEXPTYPE::INTSXP | SEXPTYPE::LGLSXP), "expected integers");
        // SAFETY: the type was just asserted, and R stores logicals as integers.
        unsafe { self.slice() }
    }

    pub fn number(self) -> f64 {
        if self.is_real() { self.reals()[0] } else { f64::from(self.integers()[0]) }
    }

    pub fn count(self) -> usize {
        self.number() as usize
    }

    pub fn flag(self) -> bool {
        self.present().is_some_and(|flag| flag.number() != 0.0)
    }

    /// A double matrix, or a vector as one column.
    pub fn matrix(self) -> MatRef<'a, f64> {
        let values = self.reals();
        // SAFETY: `reals` has asserted a vector, for which neither call can fail.
        let (nrows, ncols) = unsafe { (Rf_nrows(self.0), Rf_ncols(self.0)) };
        MatRef::from_column_major_slice(values, nrows as usize, ncols as usize)
    }
}
