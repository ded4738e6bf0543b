import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.JDBCType;
import java.sql.ResultSet;
import java.sql.SQLException;

/** What the JDBC driver reports about the key's type. The argument is the JDBC URL. */
public final class Traps {
  public static void main(String[] arguments) throws SQLException {
    try (Connection connection = DriverManager.getConnection(arguments[0])) {
      ResultSet row = connection.createStatement().executeQuery("SELECT array_agg(id) FROM orders");
      row.next();
      Object element = ((Object[]) row.getArray(1).getArray())[0];
      System.out.println("array_element " + element.getClass().getSimpleName());

      int parameter = connection.prepareStatement("INSERT INTO orders (id) VALUES (?)")
          .getParameterMetaData().getParameterType(1);
      System.out.println("parameter " + JDBCType.valueOf(parameter));

      ResultSet column = connection.getMetaData().getColumns(null, "public", "orders", "id");
      column.next();
      System.out.println("column " + JDBCType.valueOf(column.getInt("DATA_TYPE")));
      System.out.println("default " + column.getString("COLUMN_DEF"));
      System.out.println("autoincrement " + column.getString("IS_AUTOINCREMENT"));
    }
  }
}
