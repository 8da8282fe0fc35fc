package fedq.yarn;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;

/** A connection with one deadline for its whole life. A plain socket could wait for ever to write to a frozen peer. */
final class TimedSocket implements Closeable {
  private final long deadline;
  private final Selector selector;
  private SocketChannel socket;

  /** The deadline is on the clock of {@link System#nanoTime}. */
  TimedSocket(long deadline) throws IOException {
    this.deadline = deadline;
    selector = Selector.open();
  }

  void connect(InetSocketAddress address) throws IOException {
    socket = SocketChannel.open();
    socket.configureBlocking(false);
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
    socket.connect(address);
    while (!socket.finishConnect()) {
      await(SelectionKey.OP_CONNECT);
    }
  }

  byte[] read(int length) throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(length);
    while (buffer.hasRemaining()) {
      await(SelectionKey.OP_READ);
      if (socket.read(buffer) < 0) {
        throw new EOFException("the agent closed the connection");
      }
    }
    // What waited in the socket while this process stood still is late too.
    millisLeft();
    return buffer.array();
  }

  void write(byte[]... parts) throws IOException {
    for (byte[] part : parts) {
      for (int sent = 0; sent < part.length;) {
        await(SelectionKey.OP_WRITE);
        // The JDK copies all that it is offered at each try.
        sent += socket.write(ByteBuffer.wrap(part, sent, Math.min(part.length - sent, 1 << 17)));
      }
    }
  }

  private void await(int operation) throws IOException {
    socket.register(selector, operation);
    selector.select(millisLeft());
    selector.selectedKeys().clear();
    if (Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("the scheduling monitor is stopping");
    }
  }

  private long millisLeft() throws SocketTimeoutException {
    long left = TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
    if (left <= 0) {
      throw new SocketTimeoutException("the agent did not answer in time");
    }
    return left;
  }

  @Override
  public void close() throws IOException {
    try {
      selector.close();
    } finally {
      if (socket != null) {
        socket.close();
      }
    }
  }
}
