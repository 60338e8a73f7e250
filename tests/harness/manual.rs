//! Tables in the manual that are made from the code.

use std::{env, fs};

use crate::repository;

/// The page must end with these rows after the header. With `UPDATE_EXPECTED` set, they are written there instead.
pub fn assert_table_is_current(page: &str, header: &str, rows: impl Iterator<Item = String>) {
    let path = repository().join(page);
    let manual = fs::read_to_string(&path).unwrap();
    let (introduction, _) = manual.split_once(header).expect("the manual has the table");
    let current = format!("{introduction}{header}{}", rows.collect::<String>());
    if env::var_os("UPDATE_EXPECTED").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(manual == current, "{page} is out of date: run this test with UPDATE_EXPECTED=1");
    }
}
