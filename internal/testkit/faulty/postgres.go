package faulty

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// Transaction is what a client has sent, up to its wish to commit.
type Transaction struct {
	// SQL holds its statements, and Values their parameters as they were sent.
	SQL    string
	Values []byte
}

// Cut ends a connection at a commit, so that the client sees an error.
type Cut struct {
	// DiskFull keeps the connection, and undoes the transaction with the error of a full disk.
	DiskFull bool
	// Applied lets the commit through first, and withholds only the reply.
	Applied bool
	// Then, if set, runs just before the connection is closed.
	Then func()
}

// NewPostgres starts a proxy for clients that use no TLS, and returns its
// address. It asks atCommit about every transaction, a single statement too.
func NewPostgres(t testing.TB, upstream func() (net.Conn, error), atCommit func(Transaction) *Cut) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Error(err)
		return ""
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				if server, err := upstream(); err == nil {
					defer server.Close()
					(&link{client: client, server: server, atCommit: atCommit, prepared: map[string]string{}}).relay()
				}
			}()
		}
	}()
	return listener.Addr().String()
}

// link is one client's connection.
type link struct {
	client, server net.Conn
	atCommit       func(Transaction) *Cut

	prepared map[string]string
	open     Transaction
	explicit bool
	// withheld is set once the server's next reply is to be kept from the client.
	withheld atomic.Pointer[Cut]
}

func (l *link) relay() {
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		defer l.client.Close()
		l.relayReplies()
	}()
	from := bufio.NewReader(l.client)
	to := bufio.NewWriter(l.server)
	// Only the first message has no byte for its kind.
	for kindSize := 0; ; kindSize = 1 {
		message, err := readMessage(from, kindSize)
		if err != nil {
			return
		}
		var cut *Cut
		if kindSize == 1 {
			cut = l.follow(message[0], message[5:])
		}
		if cut != nil && cut.DiskFull {
			message, cut = onFullDisk(message), nil
		} else if cut != nil && !cut.Applied {
			cut.then()
			return
		}
		l.withheld.Store(cut)
		_, _ = to.Write(message) // Flush reports it
		if (from.Buffered() == 0 || cut != nil) && to.Flush() != nil {
			return
		}
		if cut != nil {
			<-replied
			return
		}
	}
}

// noSuchCursor is what the server is asked for when it is to undo a transaction. Its complaint becomes that of a full disk.
const noSuchCursor = "faulty_full_disk"

// onFullDisk is what the server is sent in place of a message that commits.
func onFullDisk(commit []byte) []byte {
	// Only a huge message fails to encode.
	if commit[0] == 'Q' {
		instead, _ := (&pgproto3.Query{String: "rollback; FETCH " + noSuchCursor}).Encode(nil)
		return instead
	}
	before, _ := (&pgproto3.Execute{Portal: noSuchCursor}).Encode(nil)
	return append(before, commit...)
}

var diskFull, _ = (&pgproto3.ErrorResponse{
	Severity: "ERROR", Code: "53100", Message: "could not extend file: No space left on device",
}).Encode(nil)

func (c *Cut) then() {
	if c.Then != nil {
		c.Then()
	}
}

func (l *link) relayReplies() {
	from := bufio.NewReader(l.server)
	to := bufio.NewWriter(l.client)
	for {
		message, err := readMessage(from, 1)
		if err != nil {
			return
		}
		if message[0] == 'E' && bytes.Contains(message, []byte(noSuchCursor)) {
			message = diskFull
		}
		if cut := l.withheld.Load(); cut == nil {
			_, _ = to.Write(message) // Flush reports it
		} else if message[0] == 'Z' {
			cut.then()
			return
		}
		if from.Buffered() == 0 && to.Flush() != nil {
			return
		}
	}
}

func readMessage(from *bufio.Reader, kindSize int) ([]byte, error) {
	head, err := from.Peek(kindSize + 4)
	if err != nil {
		return nil, err
	}
	message := make([]byte, kindSize+int(binary.BigEndian.Uint32(head[kindSize:])))
	_, err = io.ReadFull(from, message)
	return message, err
}

// follow keeps track of the open transaction, and asks what to do when it is to commit.
func (l *link) follow(kind byte, body []byte) *Cut {
	fields := bytes.SplitN(body, []byte{0}, 3)
	commits := false
	switch kind {
	case 'P': // parse: a name and its SQL
		l.prepared[string(fields[0])] = string(fields[1])
	case 'B': // bind: a portal, a name and the values
		l.open.SQL += l.prepared[string(fields[1])] + ";\n"
		l.open.Values = append(l.open.Values, fields[2]...)
	case 'S': // sync
		commits = !l.explicit
	case 'Q':
		switch sql := string(fields[0]); {
		case strings.HasPrefix(sql, "begin"):
			l.explicit = true
		case sql == "rollback":
			l.open, l.explicit = Transaction{}, false
		default:
			l.open.SQL += sql + ";\n"
			commits = sql == "commit" || !l.explicit
		}
	}
	if !commits || l.open.SQL == "" {
		return nil
	}
	finished := l.open
	l.open, l.explicit = Transaction{}, false
	return l.atCommit(finished)
}
