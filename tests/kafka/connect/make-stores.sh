#!/bin/sh
# Makes throwaway certificates and stores in the working directory, with openssl and keytool.
set -eu
store=st0re-Pw7 key=k3y-Pw8
keytool() { command keytool -J-XX:TieredStopAtLevel=1 -noprompt "$@"; }

# authority NAME SUBJECT [OPTION...]
authority() {
    name=$1 subject=$2
    shift 2
    openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj "/CN=$subject" \
        -keyout "$name.key" -out "$name.pem" "$@"
}

# issue NAME SUBJECT ISSUER [EXTENSION]. With no extension, OpenSSL before 3.2 makes version 1.
issue() {
    openssl req -newkey rsa:2048 -nodes -subj "/CN=$2" -keyout "$1.key" -out "$1.csr"
    echo "${4:-}" >"$1.ext"
    openssl x509 -req -in "$1.csr" -CA "$3.pem" -CAkey "$3.key" -CAcreateserial -days 36500 \
        ${4:+-extfile "$1.ext"} -out "$1.pem"
}

# bundle NAME FILE [OPTION...]
bundle() {
    name=$1 file=$2
    shift 2
    openssl pkcs12 -export -name "$name" -inkey "$name.key" -in "$name.pem" -out "$file" \
        -passout "pass:$store" "$@"
}

authority ca "Test CA"
authority other-ca "Other CA"
authority self-signed localhost -addext subjectAltName=IP:127.0.0.1
issue intermediate "Test intermediate" ca basicConstraints=critical,CA:TRUE
issue broker broker ca subjectAltName=DNS:localhost,IP:127.0.0.1
issue named named ca subjectAltName=DNS:broker.test
issue cn-only localhost ca
issue client client intermediate extendedKeyUsage=clientAuth
issue stranger stranger other-ca extendedKeyUsage=clientAuth
cat intermediate.pem >>client.pem
for name in ca broker named cn-only self-signed client; do bundle $name $name.p12; done

openssl req -newkey rsa:2048 -nodes -subj /CN=expired -keyout expired.key -out expired.csr
keytool -gencert -keystore ca.p12 -storepass $store -alias ca -startdate -10d -validity 1 \
    -ext san=ip:127.0.0.1 -rfc -infile expired.csr -outfile expired.pem
bundle expired expired.p12

bundle client client-legacy.p12 -legacy
cp client.p12 p12-named.jks
openssl pkcs8 -topk8 -in client.key -passout "pass:$key" -out client-encrypted.key
openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in client.key -passout "pass:$key" -out client-3des.key
openssl rsa -traditional -aes256 -in client.key -passout "pass:$key" -out client-traditional.key
cat client-3des.key client.pem >client-and-key.pem
openssl x509 -in ca.pem -outform der -out ca.der
mkdir authorities
cp ca.pem other-ca.pem authorities/

convert() { keytool -importkeystore -srckeystore client.p12 -srcstorepass $store -srcalias client "$@"; }
convert -deststoretype JKS -destkeystore client.jks -deststorepass $store -destkeypass $key
convert -deststoretype PKCS12 -destkeystore client-keytool.p12 -deststorepass $store
keytool -importcert -alias other -file other-ca.pem -storetype JKS -keystore trust.jks -storepass $store
for kind in jks pkcs12 jceks; do
    keytool -importcert -alias ca -file ca.pem -storetype $kind -keystore trust.$kind -storepass $store
done
