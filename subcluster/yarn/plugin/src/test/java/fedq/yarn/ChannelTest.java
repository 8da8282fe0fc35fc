package fedq.yarn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.hadoop.conf.Configuration;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class ChannelTest {
  private static final byte[] SECRET = "the secret".getBytes(UTF_8);
  private static final byte[] KILL = "{\"orders\":{\"kills\":[\"c\"],\"fromALaterRelease\":1}}".getBytes(UTF_8);

  @Rule
  public final TemporaryFolder folder = new TemporaryFolder();

  private final ExecutorService agent = Executors.newSingleThreadExecutor();
  private TimedSocket socket;

  /** What a mock agent does after the handshake. It then freezes. */
  private interface Script {
    void run(DataOutputStream out, Mac session) throws IOException;
  }

  @After
  public void hangUp() throws IOException {
    agent.shutdownNow();
    if (socket != null) {
      socket.close();
    }
  }

  private Channel call(byte[] agentsSecret, long seconds, Script script) throws IOException {
    ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    agent.submit(() -> {
      try (ServerSocket listener = server; Socket plugin = listener.accept()) {
        DataOutputStream out = new DataOutputStream(plugin.getOutputStream());
        byte[] ours = Arrays.copyOf("fedq\001A".getBytes(UTF_8), 38);
        byte[] theirs = new byte[38];
        out.write(ours);
        new DataInputStream(plugin.getInputStream()).readFully(theirs);
        Mac session = Mac.getInstance("HmacSHA256");
        session.init(new SecretKeySpec(agentsSecret, "HmacSHA256"));
        session.update(ours);
        session.init(new SecretKeySpec(session.doFinal(theirs), "HmacSHA256"));
        out.write(tag(session, 'A', 1, new byte[0]));
        script.run(out, session);
        Thread.sleep(Long.MAX_VALUE);
      }
      return null;
    });
    socket = new TimedSocket(System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds));
    socket.connect((InetSocketAddress) server.getLocalSocketAddress());
    return new Channel(socket, SECRET);
  }

  private static byte[] tag(Mac session, char sender, long sequence, byte[] body) {
    session.update(ByteBuffer.allocate(9).put((byte) sender).putLong(sequence).array());
    return session.doFinal(body);
  }

  private static void send(DataOutputStream out, byte[] body, byte[] tag) throws IOException {
    out.writeInt(body.length);
    out.write(body);
    out.write(tag);
  }

  @Test
  public void takesAMessageOnceAndNotAgain() throws IOException {
    Channel channel = call(SECRET, 60, (out, session) -> {
      send(out, KILL, tag(session, 'A', 2, KILL));
      send(out, KILL, tag(session, 'A', 2, KILL));
    });
    assertEquals("c", channel.receive().orders.kills.get(0));
    assertTrue(assertThrows(IOException.class, channel::receive).getMessage().contains("secret"));
  }

  @Test
  public void refusesAnAgentWithAnotherSecret() {
    IOException refusal = assertThrows(IOException.class, () -> call("a guess".getBytes(UTF_8), 60, (out, session) -> {}));
    assertTrue(refusal.getMessage().contains("secret"));
  }

  @Test
  public void refusesAnAlteredMessage() throws IOException {
    Channel channel = call(SECRET, 60, (out, session) -> send(out, KILL, tag(session, 'A', 2, "{}".getBytes(UTF_8))));
    assertTrue(assertThrows(IOException.class, channel::receive).getMessage().contains("secret"));
  }

  @Test
  public void refusesAHugeMessageBeforeReadingIt() throws IOException {
    Channel channel = call(SECRET, 60, (out, session) -> out.writeInt(Integer.MAX_VALUE));
    assertTrue(assertThrows(IOException.class, channel::receive).getMessage().contains("limit"));
  }

  @Test(timeout = 60_000)
  public void givesUpOnAnAgentThatStopsReading() {
    assertThrows(SocketTimeoutException.class, () -> call(SECRET, 2, (out, session) -> {}).send(new byte[32 << 20]));
  }

  @Test
  public void readsTheSecretHoweverItWasSaved() throws IOException {
    Path file = folder.newFile().toPath();
    for (String saved : new String[] {"the secret", "the secret\n", "\ufeffthe secret\r\n\r\n"}) {
      assertArrayEquals(SECRET, Channel.readSecret(Files.write(file, saved.getBytes(UTF_8))));
    }
    assertThrows(IOException.class, () -> Channel.readSecret(Files.write(file, "\r\n".getBytes(UTF_8))));
  }

  @Test
  public void agentMustBeOnLoopback() throws IOException {
    Configuration configuration = new Configuration(false);
    assertEquals(new InetSocketAddress("127.0.0.1", 7602), new Settings(configuration).address());
    configuration.set(Settings.ADDRESS, "0.0.0.0:7602");
    assertThrows(IOException.class, new Settings(configuration)::address);
  }
}
