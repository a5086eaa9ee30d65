//! Declares the functions of a C library that is loaded at run time.

/// Defines a structure of function pointers, named as the library's symbols, with `load` to fill it.
macro_rules! library {
    ($name:ident = $file:literal { $($function:ident($($argument:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case, reason = "these are the library's names")]
        pub(super) struct $name {
            $(pub(super) $function: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $name {
            pub(super) fn load() -> Result<Self, $crate::device::Fault> {
                let refuse = |error: libloading::Error| $crate::device::Fault::Refused(error.to_string());
                // SAFETY: a driver's initialisers ask nothing of their caller. The signatures are
                // those of its headers, and it stays loaded for as long as the process lives.
                unsafe {
                    let library = libloading::Library::new($file).map_err(refuse)?;
                    let library = std::mem::ManuallyDrop::new(library);
                    Ok(Self {
                        $($function: *library.get(stringify!($function).as_bytes()).map_err(refuse)?,)*
                    })
                }
            }
        }
    };
}

pub(super) use library;

/// An object of a driver.
pub(super) type Handle = *mut std::ffi::c_void;

/// The text of a C string in `bytes`.
pub(super) fn text(bytes: &[u8]) -> String {
    let before_nul = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_nul).into_owned()
}
