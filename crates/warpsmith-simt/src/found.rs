//! Instances that nobody lists. `warpsmith-build` finds each use of [`entry_name`] in the host's program, and has an entry
//! compiled for it. Both sides name that entry by a hash of the same type's name, so they agree on its parameters.

/// FNV-1a.
const fn hash(name: &str) -> u64 {
    let (mut hash, mut index) = (0xCBF2_9CE4_8422_2325u64, 0);
    while index < name.len() {
        (hash, index) = ((hash ^ name.as_bytes()[index] as u64).wrapping_mul(0x100_0000_01B3), index + 1);
    }
    hash
}

/// `warpsmith-build` puts this hash in the place of the number that ends the entry's name.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
pub fn name_entry<Key>() {
    // SAFETY: it is a comment.
    unsafe {
        core::arch::asm!("// found as {}", const hash(core::any::type_name::<Key>()) >> 1, options(nomem, nostack))
    };
}

/// The first generic type in `Key`, and the hash.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(never)]
pub fn entry_name<Key>() -> &'static str {
    use std::collections::BTreeMap;
    use std::sync::{Mutex, PoisonError};

    static NAMES: Mutex<BTreeMap<&str, &str>> = Mutex::new(BTreeMap::new());
    let key = core::any::type_name::<Key>();
    NAMES.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(|| {
        let first = key.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
        format!("{first}_{}", hash(key) >> 1).leak()
    })
}
