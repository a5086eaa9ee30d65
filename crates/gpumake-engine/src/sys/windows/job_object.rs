//! Starts a program in a job object, which holds it with all its descendants. They can then be
//! measured and ended together, and the system ends them if gpumake dies.

#![allow(unsafe_code, reason = "the standard library has no job objects")]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_SUSPENDED;

use super::handle::{check, owned};

// The standard library keeps a child's first thread to itself, and `ResumeThread` needs that.
windows_link::link!("ntdll.dll" "system" fn NtResumeProcess(process: RawHandle) -> i32);

/// A job object that ends its processes when it is dropped, unless they are [released](Self::release).
#[derive(Debug)]
pub(super) struct JobObject(OwnedHandle);

impl JobObject {
    /// Starts `command` with these creation `flags`. It runs no instruction outside the job.
    pub(super) fn start(command: &mut Command, flags: u32) -> io::Result<(Self, Child)> {
        // SAFETY: both pointers may be null, and the call makes a new handle.
        let job = Self(unsafe { owned(CreateJobObjectW(null(), null())) }?);
        job.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        let mut child = command.creation_flags(CREATE_SUSPENDED | flags).spawn()?;
        let process = child.as_raw_handle();
        // SAFETY: both handles are open.
        let started = unsafe {
            check(AssignProcessToJobObject(job.0.as_raw_handle(), process))
                .and_then(|()| check(i32::from(NtResumeProcess(process) >= 0)))
        };
        started.inspect_err(|_| drop(child.kill()))?;
        Ok((job, child))
    }

    /// Lets the processes that are left run on. Microsoft's compiler starts a server that the other
    /// compiles of a build use too.
    pub(super) fn release(&self) -> io::Result<()> {
        self.set_limits(0)
    }

    pub(super) fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }

    /// How many processes have been in the job.
    pub(super) fn process_count(&self) -> io::Result<u32> {
        Ok(self.accounts()?.TotalProcesses)
    }

    pub(super) fn cpu_time(&self) -> io::Result<Duration> {
        let accounts = self.accounts()?;
        let ticks = accounts.TotalUserTime + accounts.TotalKernelTime;
        Ok(Duration::from_nanos(ticks.unsigned_abs() * 100))
    }

    /// The most memory that one of its processes has used.
    pub(super) fn peak_memory(&self) -> io::Result<u64> {
        // SAFETY: this is the type of that class.
        let limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION =
            unsafe { self.query(JobObjectExtendedLimitInformation) }?;
        Ok(limits.PeakProcessMemoryUsed as u64)
    }

    fn accounts(&self) -> io::Result<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION> {
        // SAFETY: this is the type of that class.
        unsafe { self.query(JobObjectBasicAccountingInformation) }
    }

    /// # Safety
    ///
    /// `T` is the structure that the system fills in for `class`.
    unsafe fn query<T: Default>(&self, class: JOBOBJECTINFOCLASS) -> io::Result<T> {
        let (handle, mut answer) = (self.0.as_raw_handle(), T::default());
        let (place, size) = ((&raw mut answer).cast(), size_of::<T>() as u32);
        // SAFETY: the handle is open, and `place` has `size` bytes.
        check(unsafe { QueryInformationJobObject(handle, class, place, size, null_mut()) })?;
        Ok(answer)
    }

    fn set_limits(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        let (handle, class) = (self.0.as_raw_handle(), JobObjectExtendedLimitInformation);
        let (place, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and `place` holds the structure of that class.
        check(unsafe { SetInformationJobObject(handle, class, place, size) })
    }
}
