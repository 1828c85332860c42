// Has every host name reached at 127.0.0.1, since not every system resolves the names under .localhost.
import dns from "node:dns";

const { lookup } = dns;
dns.lookup = (_, ...rest) => lookup("127.0.0.1", ...rest);
