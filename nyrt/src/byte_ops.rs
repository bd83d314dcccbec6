//! Copies, compares and classifies bytes, without calling libc for short lengths, which are the
//! common case.

/// The number of bytes in a *chunk*, which one vector instruction processes.
pub const CHUNK_SIZE: usize = 16;
pub type Chunk = [u8; CHUNK_SIZE];

/// Reads the first and the last `T` of `bytes`, which may overlap.
///
/// # Safety
/// `bytes` is at least as long as a `T`.
#[inline(always)]
unsafe fn read_ends<T: Copy>(bytes: &[u8]) -> (T, T) {
    // SAFETY: both reads lie inside the slice.
    unsafe {
        let last = bytes.as_ptr().add(bytes.len() - size_of::<T>());
        (bytes.as_ptr().cast::<T>().read_unaligned(), last.cast::<T>().read_unaligned())
    }
}

/// # Safety
/// The length of `source` is between one and two times the size of `T`, and `destination` is valid
/// for that many bytes.
#[inline(always)]
unsafe fn copy_ends<T: Copy>(source: &[u8], destination: *mut u8) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let (first, last) = read_ends::<T>(source);
        destination.cast::<T>().write_unaligned(first);
        destination.add(source.len() - size_of::<T>()).cast::<T>().write_unaligned(last);
    }
}

/// # Safety
/// `destination` is valid for `source.len()` bytes, and does not overlap `source`.
#[inline(always)]
pub unsafe fn copy_bytes(source: &[u8], destination: *mut u8) {
    let len = source.len();
    // SAFETY: each branch checks that `len` is sufficient for its access width.
    unsafe {
        if len > 64 {
            destination.copy_from_nonoverlapping(source.as_ptr(), len);
        } else if len > 32 {
            copy_ends::<[u128; 2]>(source, destination);
        } else if len > 16 {
            copy_ends::<u128>(source, destination);
        } else if len >= 8 {
            copy_ends::<u64>(source, destination);
        } else if len >= 4 {
            copy_ends::<u32>(source, destination);
        } else if len > 0 {
            for index in [0, len / 2, len - 1] {
                *destination.add(index) = *source.get_unchecked(index);
            }
        }
    }
}

#[inline(always)]
pub fn bytes_equal(a: &[u8], b: &[u8]) -> bool {
    let len = a.len();
    // SAFETY: the lengths are equal, and each branch checks that `len` is sufficient for its access
    // width.
    unsafe {
        if len != b.len() {
            false
        } else if len > 16 {
            // Unequal text usually differs near one end.
            let (ends, other_ends) = (read_ends::<Chunk>(a), read_ends::<Chunk>(b));
            compare_chunks(&ends.0, &other_ends.0) & compare_chunks(&ends.1, &other_ends.1)
                == 0xFFFF
                && (len <= 32 || a == b)
        } else if len >= 8 {
            read_ends::<u64>(a) == read_ends::<u64>(b)
        } else if len >= 4 {
            read_ends::<u32>(a) == read_ends::<u32>(b)
        } else {
            len == 0 || (a[0] == b[0]) & (a[len / 2] == b[len / 2]) & (a[len - 1] == b[len - 1])
        }
    }
}

/// Packs fewer than 16 bytes into a little-endian integer.
#[inline(always)]
pub fn pack_bytes(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    // SAFETY: each branch checks that `len` is sufficient for its access width. Overlapping reads
    // yield the same bytes.
    unsafe {
        if len >= 8 {
            let (first, last) = read_ends::<u64>(bytes);
            u128::from(u64::from_le(first)) | u128::from(u64::from_le(last)) << (8 * (len - 8))
        } else if len >= 4 {
            let (first, last) = read_ends::<u32>(bytes);
            (u64::from(u32::from_le(first)) | u64::from(u32::from_le(last)) << (8 * (len - 4)))
                .into()
        } else if len > 0 {
            let byte = |index: usize| u32::from(bytes[index]) << (8 * index);
            (byte(0) | byte(len / 2) | byte(len - 1)).into()
        } else {
            0
        }
    }
}

#[inline(never)]
pub fn bytes_equal_out_of_line(a: &[u8], b: &[u8]) -> bool {
    bytes_equal(a, b)
}

/// Returns the number of set bits in a `mask` of one chunk. Baseline x86-64 has no instruction for it.
#[inline(always)]
pub fn count_set_bits(mask: u32) -> usize {
    static COUNTS: [u8; 256] = {
        let (mut counts, mut byte) = ([0; 256], 0);
        while byte < counts.len() {
            counts[byte] = byte.count_ones() as u8;
            byte += 1;
        }
        counts
    };
    usize::from(COUNTS[mask as usize & 0xFF]) + usize::from(COUNTS[mask as usize >> 8 & 0xFF])
}

/// Iterates over the positions of the set bits of `mask`, in ascending order.
#[inline(always)]
pub fn iter_set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = mask.lowest_one()?;
        mask &= mask - 1;
        Some(position as usize)
    })
}

/// Returns the first chunk of `bytes`, padded with zeroes.
#[inline(always)]
pub fn load_padded_chunk(bytes: &[u8]) -> Chunk {
    bytes.first_chunk().copied().unwrap_or_else(|| pack_bytes(bytes).to_le_bytes())
}

/// Returns a mask in which bit `n` is set if `a[n] == b[n]`.
#[inline(always)]
pub fn compare_chunks(a: &Chunk, b: &Chunk) -> u32 {
    cfg_select! {
        // SAFETY: SSE2 is part of x86-64.
        target_arch = "x86_64" => unsafe {
            x86::_mm_movemask_epi8(x86::_mm_cmpeq_epi8(to_vector(a), to_vector(b))) as u32
        },
        _ => compute_mask(|index| a[index] == b[index]),
    }
}

/// Returns a mask in which bit `n` is set if `chunk[n]`, as a signed byte, is less than `limit`.
#[inline(always)]
pub fn match_signed_below(chunk: &Chunk, limit: i8) -> u32 {
    cfg_select! {
        // SAFETY: SSE2 is part of x86-64.
        target_arch = "x86_64" => unsafe {
            let is_below = x86::_mm_cmplt_epi8(to_vector(chunk), x86::_mm_set1_epi8(limit));
            x86::_mm_movemask_epi8(is_below) as u32
        },
        _ => compute_mask(|index| chunk[index].cast_signed() < limit),
    }
}

/// A non-empty range of bytes, in the form that [`match_ranges`] reads.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct ByteRange {
    /// Adding this maps the start of the range to `i8::MIN`, and its end to `limit`.
    bias: Chunk,
    limit: Chunk,
}

impl ByteRange {
    /// Returns the range from `first` to `last`, inclusive.
    pub fn new(first: u8, last: u8) -> ByteRange {
        let bias = 0x80u8.wrapping_sub(first);
        ByteRange { bias: [bias; _], limit: [last.wrapping_add(bias); _] }
    }
}

/// Returns a mask in which bit `n` is set if `chunk[n]` is in one of `ranges`.
#[inline(always)]
pub fn match_ranges<const N: usize>(chunk: &Chunk, ranges: &[ByteRange; N]) -> u32 {
    cfg_select! {
        // SAFETY: SSE2 is part of x86-64.
        target_arch = "x86_64" => unsafe {
            let is_outside = ranges.iter().fold(x86::_mm_set1_epi8(-1), |is_outside, range| {
                let biased = x86::_mm_add_epi8(to_vector(chunk), to_vector(&range.bias));
                x86::_mm_and_si128(is_outside, x86::_mm_cmpgt_epi8(biased, to_vector(&range.limit)))
            });
            x86::_mm_movemask_epi8(is_outside) as u32 ^ 0xFFFF
        },
        _ => compute_mask(|index| {
            ranges.iter().any(|ByteRange { bias, limit }| {
                chunk[index].wrapping_add(bias[index]).cast_signed() <= limit[index].cast_signed()
            })
        }),
    }
}

cfg_select! {
    target_arch = "x86_64" => {
        use std::arch::x86_64 as x86;

        #[inline(always)]
        fn to_vector(chunk: &Chunk) -> x86::__m128i {
            // SAFETY: the chunk has the size of a vector, and the load is unaligned.
            unsafe { x86::_mm_loadu_si128(chunk.as_ptr().cast()) }
        }
    }
    _ => {
        #[inline(always)]
        fn compute_mask(is_set: impl Fn(usize) -> bool) -> u32 {
            (0..CHUNK_SIZE).fold(0, |mask, index| mask | u32::from(is_set(index)) << index)
        }
    }
}
