import gzip
import zlib

BODY = b"before s3cr3t after s3cr"


def seeds():
    yield b"Content-Length: %d\r\nX-Seen: s3cr3t\r\nConnection: close\r\n\r\n%s" % (len(BODY), BODY)
    yield b"Transfer-Encoding: chunked\r\nContent-Encoding: br\r\n\r\n" + BODY
    yield b"Content-Encoding: deflate\r\n\r\n" + zlib.compress(BODY)
    yield b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(BODY, mtime=0) + gzip.compress(b"3t", mtime=0)
    yield b"Content-Length:\r\n"
