// Package exchange is the agent's end of the protocol with fedq's plug-in in a ResourceManager (RM).
//
// At each tick the plug-in connects over loopback and sends a Report. The agent may ask for Listings, and ends
// with Orders, which the plug-in answers with an Outcome. The plug-in hangs up at its deadline, so late orders
// do nothing.
//
// Each side opens with a greeting, the agent first:
//
//	"fedq", version (1 byte), role (1 byte), nonce (32 bytes)
//
// The agent gives the newest version that it speaks, and the caller the one that it has chosen. The session's
// key is HMAC-SHA256(secret, both greetings). A tag is HMAC-SHA256(key, sender's role, sequence, body), where
// the sequence (8 bytes) counts the tags of both sides from 0. The caller sends the tag of an empty body, and
// only then does the agent, so a stranger learns nothing that depends on the secret. After that a message is
//
//	length (4 bytes), body in JSON, tag
//
// Numbers are big-endian. The nonces and the sequence keep a message from being replayed, reordered or
// reflected. Fields may be added within a version, and an absent one is zero.
package exchange
