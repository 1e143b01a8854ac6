//! The `id` and checksum attributes that all file resources and data sources share.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::Digest;

/// A digest in hexadecimal and in Base64.
pub fn digest<D: Digest>(content: &[u8]) -> (String, String) {
    let digest = D::digest(content);
    (hex::encode(&digest), BASE64_STANDARD.encode(&digest))
}

pub fn id(content: &[u8]) -> String {
    digest::<sha1::Sha1>(content).0
}

/// Defines a model with the given fields, `id` and the checksums.
macro_rules! with_checksums {
    ($(#[$meta:meta])* struct $name:ident $(<const $flag:ident: bool>)? { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(tfbox_sdk::Model)]
        pub struct $name $(<const $flag: bool>)? {
            $($fields)*
            /// The content's SHA-1, in hexadecimal.
            #[tf(computed)]
            id: String,
            /// The content's MD5, in hexadecimal.
            #[tf(computed)]
            content_md5: Option<String>,
            /// The content's SHA-1, in hexadecimal.
            #[tf(computed)]
            content_sha1: Option<String>,
            /// The content's SHA-256, in hexadecimal.
            #[tf(computed)]
            content_sha256: Option<String>,
            /// The content's SHA-256, in Base64.
            #[tf(computed)]
            content_base64sha256: Option<String>,
            /// The content's SHA-512, in hexadecimal.
            #[tf(computed)]
            content_sha512: Option<String>,
            /// The content's SHA-512, in Base64.
            #[tf(computed)]
            content_base64sha512: Option<String>,
        }

        impl $(<const $flag: bool>)? $name $(<$flag>)? {
            fn set_checksums(&mut self, content: &[u8]) {
                use crate::checksums::{digest, id};
                self.id = id(content);
                self.content_sha1 = Some(self.id.clone());
                self.content_md5 = Some(digest::<md5::Md5>(content).0);
                (self.content_sha256, self.content_base64sha256) =
                    Some(digest::<sha2::Sha256>(content)).unzip();
                (self.content_sha512, self.content_base64sha512) =
                    Some(digest::<sha2::Sha512>(content)).unzip();
            }
        }
    };
}

pub(crate) use with_checksums;
