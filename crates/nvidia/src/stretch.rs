//! Cutting a grid that is uneven, or too large for one of CUDA's launches.

/// The most workgroups that one CUDA launch has along each axis.
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];

/// Along one axis, workgroups of one size that one launch can cover.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub first: u32,
    pub count: u32,
    pub size: u32,
}

impl Stretch {
    /// The only stretch along each axis, as most grids have.
    pub fn whole(grid: [u32; 3], block: [u32; 3]) -> Option<[Self; 3]> {
        let whole = std::array::from_fn(|axis| Self { first: 0, count: grid[axis] / block[axis], size: block[axis] });
        let covers = |axis: usize| {
            let Self { count, size, .. } = whole[axis];
            count * size == grid[axis] && (1..=LARGEST_GRID[axis]).contains(&count)
        };
        (0..3).all(covers).then_some(whole)
    }
}

/// `grid` is in work-items. A partial workgroup at its end is a stretch of its own.
pub fn stretches(grid: [u32; 3], block: [u32; 3], axis: usize) -> impl Iterator<Item = Stretch> {
    let (length, size) = (grid[axis], block[axis]);
    let starting_at = move |first: u32| {
        let rest = length.checked_sub(first.checked_mul(size)?).filter(|&rest| rest > 0)?;
        Some(Stretch { first, count: (rest / size).clamp(1, LARGEST_GRID[axis]), size: size.min(rest) })
    };
    std::iter::successors(starting_at(0), move |last| starting_at(last.first + last.count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_cover_each_work_item_once() {
        let cut = |length, size, axis| {
            stretches([length; 3], [size; 3], axis).map(|it| [it.first, it.count, it.size]).collect::<Vec<_>>()
        };
        assert_eq!(cut(512, 256, 0), [[0, 2, 256]]);
        assert_eq!(cut(513, 256, 0), [[0, 2, 256], [2, 1, 1]]);
        assert_eq!(cut(3, 256, 0), [[0, 1, 3]]);
        assert_eq!(cut(2 * 65535, 2, 1), [[0, 65535, 2]]);
        assert_eq!(cut(2 * 65537 + 1, 2, 2), [[0, 65535, 2], [65535, 2, 2], [65537, 1, 1]]);
        assert_eq!(cut(u32::MAX, 1024, 0), [[0, 0x3f_ffff, 1024], [0x3f_ffff, 1, 1023]]);
        assert_eq!(cut(u32::MAX, 1, 0), [[0, 0x7fff_ffff, 1], [0x7fff_ffff, 0x7fff_ffff, 1], [0xffff_fffe, 1, 1]]);
    }

    #[test]
    fn only_a_grid_of_one_stretch_is_whole() {
        let counts = |grid| Stretch::whole(grid, [256, 2, 1]).map(|whole| whole.map(|it| it.count));
        assert_eq!(counts([512, 2 * 65535, 3]), Some([2, 65535, 3]));
        assert_eq!([[513, 2, 1], [3, 2, 1], [256, 2 * 65536, 1], [256, 2, 0]].map(counts), [None; 4]);
    }
}
