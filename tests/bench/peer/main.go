// Prints the lag of groups through franz-go's kadm.Lag, the benchmark's fastest peer.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func main() {
	bootstrap := flag.String("b", "", "brokers, joined by commas")
	ca := flag.String("ca", "", "a PEM file; turns on TLS and SCRAM-SHA-256")
	user := flag.String("user", "", "the SCRAM user")
	password := flag.String("password", "", "the SCRAM password")
	flag.Parse()

	options := []kgo.Opt{kgo.SeedBrokers(strings.Split(*bootstrap, ",")...)}
	if *ca != "" {
		pem, err := os.ReadFile(*ca)
		check(err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(pem)
		options = append(options,
			kgo.DialTLSConfig(&tls.Config{RootCAs: roots}),
			kgo.SASL(scram.Auth{User: *user, Pass: *password}.AsSha256Mechanism()))
	}
	// Never closed, since the peer should not be charged for a goodbye.
	client, err := kgo.NewClient(options...)
	check(err)
	lags, err := kadm.NewClient(client).Lag(context.Background(), flag.Args()...)
	check(err)

	out := bufio.NewWriter(os.Stdout)
	fmt.Fprintln(out, "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID")
	for _, group := range lags.Sorted() {
		check(group.Error())
		for _, row := range group.Lag.Sorted() {
			member := "-"
			if row.Member != nil {
				member = row.Member.MemberID
			}
			fmt.Fprintln(out, group.Group, row.Topic, row.Partition, row.Commit.At, row.End.Offset, row.Lag, member)
		}
	}
	check(out.Flush())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
