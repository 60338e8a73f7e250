//! AMD's compiler library, comgr, which is opened when SPIR-V is first met. It needs no GPU.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;
use std::sync::LazyLock;
use std::time::SystemTime;

use target::Target;

/// Data, a set of data, or the settings of an action.
type Handle = u64;
/// Success is 0.
type Status = u32;
type Result<T = ()> = std::result::Result<T, String>;

// Kinds of data, and actions, as version 3 numbers them.
const LOG: u32 = 0x5;
const EXECUTABLE: u32 = 0x8;
const SPIRV: u32 = 0x15;
const LINK_RELOCATABLE_TO_EXECUTABLE: u32 = 0x7;
const COMPILE_SPIRV_TO_RELOCATABLE: u32 = 0x10;

/// A comgr that was built without the translator from SPIR-V names this build option in its log.
const WITHOUT_SPIRV: &str = "COMGR_DISABLE_SPIRV";
const MOST_LOG_CHARACTERS: usize = 2000;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl Functions {
            /// # Safety
            /// `library` is an open comgr of version 3.
            unsafe fn find(library: *mut c_void) -> Result<Self> {
                Ok(Self {
                    $($name: {
                        let name = concat!("amd_comgr_", stringify!($name), "\0");
                        type Function = unsafe extern "C" fn($($parameter),*) -> Status;
                        // SAFETY: the name ends in a NUL, and the symbol is null or a function of this type.
                        let function: Option<Function> = unsafe { transmute(libc::dlsym(library, name.as_ptr().cast())) };
                        function.ok_or_else(|| format!("this comgr has no {}", name.trim_end_matches('\0')))?
                    },)*
                })
            }
        }
    };
}

functions! {
    create_data(u32, *mut Handle);
    release_data(Handle);
    set_data(Handle, usize, *const u8);
    set_data_name(Handle, *const c_char);
    get_data(Handle, *mut usize, *mut u8);
    create_data_set(*mut Handle);
    destroy_data_set(Handle);
    data_set_add(Handle, Handle);
    action_data_get_data(Handle, u32, usize, *mut Handle);
    create_action_info(*mut Handle);
    destroy_action_info(Handle);
    action_info_set_isa_name(Handle, *const c_char);
    action_info_set_device_lib_linking(Handle, bool);
    action_info_set_logging(Handle, bool);
    do_action(u32, Handle, Handle, Handle);
}

/// Calls a function, and names it if it fails.
macro_rules! call {
    ($comgr:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: every handle here is held by a live `Object`, and every pointer is valid for what the call does.
        match unsafe { ($comgr.functions.$name)($($argument),*) } {
            0 => Ok(()),
            status => Err(format!("amd_comgr_{} failed with status {status}", stringify!($name))),
        }
    };
}

/// Makes an object with a function whose last parameter takes the handle.
macro_rules! object {
    ($comgr:ident.$name:ident($($argument:expr),*), $release:ident) => {{
        let mut handle = 0;
        let made = call!($comgr.$name($($argument,)* &raw mut handle));
        made.map(|()| Object { handle, release: $comgr.functions.$release })
    }};
}

struct Object {
    handle: Handle,
    release: unsafe extern "C" fn(Handle) -> Status,
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this is the function that releases such an object, and nothing else releases it.
        unsafe { (self.release)(self.handle) };
    }
}

pub struct Comgr {
    functions: Functions,
    pub path: PathBuf,
    /// Its file's size and time, which change when another comgr is installed.
    pub identity: Option<(u64, SystemTime)>,
}

impl Comgr {
    pub fn get() -> Result<&'static Self> {
        static COMGR: LazyLock<Result<Comgr>> = LazyLock::new(Comgr::open);
        COMGR.as_ref().map_err(String::clone)
    }

    fn open() -> Result<Self> {
        // SAFETY: each name is a C string.
        let open = |name: CString| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
        let library = system::comgr_names().map(open).find(|library| !library.is_null());
        let missing = "it needs AMD's libamd_comgr.so.3: put that on LD_LIBRARY_PATH or under ROCM_PATH";
        // SAFETY: the library was opened by the name of version 3.
        let functions = unsafe { Functions::find(library.ok_or(missing)?) }?;
        // SAFETY: the struct holds only pointers, and `dladdr` gives a file's name for a function of an open library.
        let path = unsafe {
            let mut place: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(functions.do_action as *const c_void, &raw mut place) != 0;
            PathBuf::from(OsStr::from_bytes(if is_found { CStr::from_ptr(place.dli_fname).to_bytes() } else { b"" }))
        };
        let identity = path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
        Ok(Self { functions, path, identity })
    }

    /// Gives a linked code object, with the device libraries in it.
    pub fn compile(&self, spirv: &[u8], target: &Target) -> Result<Vec<u8>> {
        let data = object!(self.create_data(SPIRV), release_data).map_err(|_| self.lacks_spirv())?;
        call!(self.set_data(data.handle, spirv.len(), spirv.as_ptr()))?;
        call!(self.set_data_name(data.handle, c"bundle.spv".as_ptr()))?;
        let source = object!(self.create_data_set(), destroy_data_set)?;
        call!(self.data_set_add(source.handle, data.handle))?;
        let relocatable = self.act(COMPILE_SPIRV_TO_RELOCATABLE, &source, target)?;
        self.first_of(&self.act(LINK_RELOCATABLE_TO_EXECUTABLE, &relocatable, target)?, EXECUTABLE)
    }

    fn act(&self, action: u32, input: &Object, target: &Target) -> Result<Object> {
        let name = CString::new(format!("amdgcn-amd-amdhsa--{target}")).expect("a target's name has no NUL");
        let info = object!(self.create_action_info(), destroy_action_info)?;
        call!(self.action_info_set_isa_name(info.handle, name.as_ptr()))
            .map_err(|_| format!("{:?} does not know {target}", self.path))?;
        call!(self.action_info_set_device_lib_linking(info.handle, action == COMPILE_SPIRV_TO_RELOCATABLE))?;
        call!(self.action_info_set_logging(info.handle, true))?;
        let output = object!(self.create_data_set(), destroy_data_set)?;
        let Err(failure) = call!(self.do_action(action, info.handle, input.handle, output.handle)) else {
            return Ok(output);
        };
        let log = self.first_of(&output, LOG).unwrap_or_default();
        let log: String = String::from_utf8_lossy(&log).trim().chars().take(MOST_LOG_CHARACTERS).collect();
        Err(if log.contains(WITHOUT_SPIRV) { self.lacks_spirv() } else { format!("{failure}, and logged {log:?}") })
    }

    fn first_of(&self, set: &Object, kind: u32) -> Result<Vec<u8>> {
        let data = object!(self.action_data_get_data(set.handle, kind, 0), release_data)?;
        let mut size = 0;
        call!(self.get_data(data.handle, &raw mut size, ptr::null_mut()))?;
        let mut bytes = vec![0; size];
        call!(self.get_data(data.handle, &raw mut size, bytes.as_mut_ptr()))?;
        Ok(bytes)
    }

    fn lacks_spirv(&self) -> String {
        format!("{:?} was built without SPIR-V, so put the one from AMD's ROCm on LD_LIBRARY_PATH", self.path)
    }
}
