//! The order of package versions. The file is included by its path, so that the tests need not build all of `sdk`.

#[path = "../../crates/sdk/src/version.rs"]
mod version;

use version::Version;

#[test]
fn versions_are_ordered_as_debian_orders_them() {
    let rising = "1.0~~ 1.0~~a 1.0~ 1.0 1.0-1~exp2 1.0-1~exp10 1.0-1 1.0-1+b1 1.0-2 1.0a 1.0+dfsg-1 1.0-rc-1 1.0.1 1.9 \
                  1.10 1.99999999999999999999999 2 1:0.1 2:0 10:0";
    let versions: Vec<_> = rising.split(' ').map(|text| Version::parse(text).unwrap()).collect();
    for (i, a) in versions.iter().enumerate() {
        versions.iter().enumerate().for_each(|(j, b)| assert_eq!(a.compare(b), i.cmp(&j), "{a} and {b}"));
    }
    assert!(Version::parse("0:1.00-0").unwrap().compare(&versions[3]).is_eq());
    assert_eq!(Version::parse("1:19.1.7-rc-3").unwrap().upstream(), "19.1.7-rc");
    assert!(["", "x:1", "1/2", "1 2", "1:-1"].into_iter().all(|text| Version::parse(text).is_none()));
}
