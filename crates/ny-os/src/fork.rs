//! Forked copies of this process.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// A copy of this process. Dropping the handle kills and reaps it.
pub struct ForkedChild {
    /// `None` once it has been reaped.
    id: Option<libc::pid_t>,
}

impl ForkedChild {
    /// Returns the child in the parent, and `None` in the child, which has the given standard output and
    /// standard error. The child is killed if the calling thread ends.
    ///
    /// # Safety
    /// The child uses no lock or data that another thread may be using now, apart from `malloc`.
    pub unsafe fn fork(stdout: BorrowedFd, stderr: BorrowedFd) -> io::Result<Option<ForkedChild>> {
        // SAFETY: guaranteed by the caller. The other calls take no pointer.
        unsafe {
            let parent_id = libc::getpid();
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => {
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                    if libc::getppid() != parent_id
                        || libc::dup2(stdout.as_raw_fd(), libc::STDOUT_FILENO) == -1
                        || libc::dup2(stderr.as_raw_fd(), libc::STDERR_FILENO) == -1
                    {
                        libc::_exit(libc::EXIT_FAILURE);
                    }
                    Ok(None)
                }
                id => Ok(Some(ForkedChild { id: Some(id) })),
            }
        }
    }

    /// Drops the handle without affecting the process, as a sibling must.
    pub fn disown(mut self) {
        self.id = None;
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        let (id, mut status) =
            (self.id.take().ok_or_else(|| io::Error::from_raw_os_error(libc::ECHILD))?, 0);
        // SAFETY: `status` is valid for writes.
        while unsafe { libc::waitpid(id, &mut status, 0) } == -1 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(ExitStatus::from_raw(status))
    }

    pub fn kill(&mut self) -> io::Result<ExitStatus> {
        // SAFETY: the process has not been reaped, so no other has its id.
        self.id.inspect(|&id| _ = unsafe { libc::kill(id, libc::SIGKILL) });
        self.wait()
    }
}

impl Drop for ForkedChild {
    fn drop(&mut self) {
        _ = self.kill();
    }
}
