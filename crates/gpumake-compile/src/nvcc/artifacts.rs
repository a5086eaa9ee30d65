//! The kinds of file that pass between nvcc's stages. Those with a value have files of their own:
//! [`Preprocessed`](super::preprocessed::Preprocessed) and [`ModuleId`](super::module_id::ModuleId).

/// The C++ that cudafe++ leaves for the host compiler, without the device code.
pub(super) struct HostCode;

/// What cicc writes for the host code to include: it launches and registers the kernels.
pub(super) struct Stub;

/// The reachable device code as C, which cicc's front end writes.
pub(super) struct DeviceC;

/// cicc's result: PTX, or IR in its place.
pub(super) struct Ptx;

/// Machine code for one architecture.
pub(super) struct Cubin;

/// A cubin, PTX or IR as a member of a fatbin.
pub(super) struct Image;

/// The device code of all architectures in one file.
pub(super) struct Fatbin;

/// The C text that embeds a fatbin in the host code.
pub(super) struct FatbinWrapper;

/// What nvlink writes for the host code to include: it registers the linked objects.
pub(super) struct Registration;

/// The list of headers that the user asked for.
pub(super) struct Depfile;
