//! Calling one of the program's functions for a kernel.

pub fn call_for_kernel(function: u64, arguments: [u64; 7]) -> [u64; 2] {
    let mut results = [0; 2];
    // SAFETY: the kernel says that this is the address of such a function, or null.
    let function: Option<extern "C" fn(*mut u64, *const u64)> = unsafe { std::mem::transmute(function) };
    function.inspect(|function| crate::sanitizer::call_program(|| function(results.as_mut_ptr(), arguments.as_ptr())));
    results
}
