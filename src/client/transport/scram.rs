//! SCRAM (RFC 5802) as Kafka has it: the password is raw UTF-8, with no SASLprep, which is why
//! no general SASL library is used.

use std::sync::{Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use openssl::hash::{MessageDigest, hash};
use openssl::pkcs5::pbkdf2_hmac;
use openssl::pkey::PKey;
use openssl::sign::Signer;

use crate::config::sasl::{Login, ScramHash};

/// Fewer would make the password cheap to guess from our proof; many more would stall us.
const ITERATIONS: std::ops::RangeInclusive<usize> = 4096..=1_000_000;
const BUILT_IN: &str = "SHA-2 is built in";

pub struct Scram {
    digest: MessageDigest,
    pub login: Login,
    delegation_token: bool,
    /// Every broker of a cluster gives the same salt, and hashing with it is the costly part.
    salted: Mutex<Option<Salted>>,
}

struct Salted {
    salt: Vec<u8>,
    iterations: usize,
    password: Vec<u8>,
}

pub struct Proof {
    pub message: String,
    /// What a server that knows the password answers.
    pub expected_reply: String,
}

impl Scram {
    pub fn new(hash: ScramHash, login: Login, delegation_token: bool) -> Self {
        let digest = match hash {
            ScramHash::Sha256 => MessageDigest::sha256(),
            ScramHash::Sha512 => MessageDigest::sha512(),
        };
        Self { digest, login, delegation_token, salted: Mutex::default() }
    }

    pub fn nonce() -> String {
        let mut bytes = [0; 24];
        openssl::rand::rand_bytes(&mut bytes).expect("the system has a source of randomness");
        STANDARD.encode(bytes)
    }

    pub fn first_message(&self, nonce: &str) -> String {
        let name = self.login.username.replace('=', "=3D").replace(',', "=2C");
        let extension = if self.delegation_token { ",tokenauth=true" } else { "" };
        format!("n,,n={name},r={nonce}{extension}")
    }

    pub fn prove(&self, nonce: &str, challenge: &str) -> Result<Proof, &'static str> {
        let field = |name| challenge.split(',').find_map(|field| field.strip_prefix(name));
        let joint_nonce = field("r=")
            .filter(|joint| joint.starts_with(nonce))
            .ok_or("a nonce that is not ours")?;
        let salt = field("s=").and_then(|salt| STANDARD.decode(salt).ok()).ok_or("no salt")?;
        let iterations = field("i=")
            .and_then(|count| count.parse().ok())
            .filter(|count| ITERATIONS.contains(count));
        let salted = self.salted_password(
            salt,
            iterations.ok_or("an iteration count outside 4,096 to 1,000,000")?,
        );

        let unproven = format!("c=biws,r={joint_nonce}");
        let transcript =
            format!("{},{challenge},{unproven}", &self.first_message(nonce)["n,,".len()..]);
        let sign = |key: &[u8], text: &str| hmac(self.digest, key, text.as_bytes());
        let client_key = sign(&salted, "Client Key");
        let signature = sign(&hash(self.digest, &client_key).expect(BUILT_IN), &transcript);
        let proof: Vec<_> = client_key.iter().zip(signature).map(|(a, b)| a ^ b).collect();
        Ok(Proof {
            message: format!("{unproven},p={}", STANDARD.encode(proof)),
            expected_reply: format!(
                "v={}",
                STANDARD.encode(sign(&sign(&salted, "Server Key"), &transcript))
            ),
        })
    }

    fn salted_password(&self, salt: Vec<u8>, iterations: usize) -> Vec<u8> {
        let mut cached = self.salted.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|cached| cached.salt != salt || cached.iterations != iterations);
        let salted = cached.get_or_insert_with(|| {
            let mut password = vec![0; self.digest.size()];
            let plain = self.login.password.expose().as_bytes();
            pbkdf2_hmac(plain, &salt, iterations, self.digest, &mut password).expect(BUILT_IN);
            Salted { salt, iterations, password }
        });
        salted.password.clone()
    }
}

pub(super) fn hmac(digest: MessageDigest, key: &[u8], data: &[u8]) -> Vec<u8> {
    PKey::hmac(key)
        .and_then(|key| Signer::new(digest, &key)?.sign_oneshot_to_vec(data))
        .expect(BUILT_IN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Secret;

    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO";
    const CHALLENGE: &str =
        "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";

    fn scram() -> Scram {
        let login = Login {
            username: "user".into(),
            password: Secret::new("pencil"),
            setting: String::new(),
        };
        Scram::new(ScramHash::Sha256, login, false)
    }

    #[test]
    fn matches_the_example_of_rfc_7677() {
        let scram = scram();
        scram.prove(NONCE, &CHALLENGE.replace("s=W", "s=X")).unwrap();
        let proof = scram.prove(NONCE, CHALLENGE).unwrap();
        assert!(proof.message.ends_with(",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert_eq!(proof.expected_reply, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
    }

    #[test]
    fn refuses_a_weak_or_foreign_challenge() {
        for (from, to) in [("4096", "1"), ("4096", "999999999"), ("r=r", "r=x"), ("s=", "x=")] {
            assert!(scram().prove(NONCE, &CHALLENGE.replace(from, to)).is_err(), "{to}");
        }
    }
}
