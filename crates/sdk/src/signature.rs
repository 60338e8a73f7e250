//! Checks the signature of an archive's `InRelease` file, on which the trust in every other download rests.

use std::env;

use anyhow::{Context, Result, ensure};
use pgp::composed::{CleartextSignedMessage, Deserializable, SignedPublicKey};

const KEYRING_VARIABLE: &str = "ROSEHIP_DEBIAN_KEYRING";
/// The automatic signing keys of the archives of Debian 12 and 13, from the package `debian-archive-keyring`.
const DEBIAN_KEYS: &[u8] = include_bytes!("../files/debian-archive-keys.asc");

pub struct Keyring(Vec<SignedPublicKey>);

impl Keyring {
    pub fn from_env() -> Result<Self> {
        let Some(path) = env::var_os(KEYRING_VARIABLE).filter(|path| !path.is_empty()) else {
            return Self::parse(DEBIAN_KEYS);
        };
        let keyring = std::fs::read(&path).map_err(Into::into).and_then(|bytes| Self::parse(&bytes));
        keyring.with_context(|| format!("{KEYRING_VARIABLE} names {path:?}, which is not a readable OpenPGP keyring"))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let keys: Vec<_> = SignedPublicKey::from_reader_many(bytes)?.0.flatten().collect();
        ensure!(!keys.is_empty(), "it holds no key");
        Ok(Self(keys))
    }

    /// The text that one of the keys has signed.
    pub fn verified(&self, file: &[u8]) -> Result<String> {
        let (message, _) = CleartextSignedMessage::from_armor(file).ok().context("it is not a signed file")?;
        let has_signed = |key: &SignedPublicKey| {
            key.public_subkeys.iter().any(|subkey| message.verify(subkey).is_ok()) || message.verify(key).is_ok()
        };
        ensure!(
            self.0.iter().any(has_signed),
            "it has no good signature by a known key. If the archive's keys have changed, name a keyring in \
             {KEYRING_VARIABLE}"
        );
        Ok(message.signed_text().replace("\r\n", "\n"))
    }
}
