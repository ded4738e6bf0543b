import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** JDBC: IDs are longs, and come back as generated keys. The argument is the JDBC URL. */
public final class Example {
  public static void main(String[] arguments) throws SQLException {
    try (Connection connection = DriverManager.getConnection(arguments[0])) {
      long key = insert(connection, "single", 1).get(0);
      try (PreparedStatement find =
          connection.prepareStatement("SELECT note FROM orders WHERE id = ?")) {
        find.setLong(1, key);
        ResultSet row = find.executeQuery();
        row.next();
        System.out.println(row.getString("note") + " " + key);
      }

      List<Long> keys = insert(connection, "array", 3);
      try (PreparedStatement find = connection.prepareStatement(
          "SELECT array_agg(id::bigint ORDER BY id) FROM orders WHERE id = ANY(?)")) {
        find.setArray(1, connection.createArrayOf("bigint", keys.toArray()));
        ResultSet row = find.executeQuery();
        row.next();
        for (Long found : (Long[]) row.getArray(1).getArray()) {
          System.out.println("array " + found);
        }
      }
    }
  }

  private static List<Long> insert(Connection connection, String note, int rows)
      throws SQLException {
    try (PreparedStatement insert =
        connection.prepareStatement("INSERT INTO orders (note) VALUES (?)", new String[] {"id"})) {
      for (int row = 0; row < rows; row++) {
        insert.setString(1, note);
        insert.addBatch();
      }
      insert.executeBatch();

      List<Long> keys = new ArrayList<>();
      ResultSet generated = insert.getGeneratedKeys();
      while (generated.next()) {
        keys.add(generated.getLong("id"));
      }
      return keys;
    }
  }
}
