/* Every format, in the order of the help. Whoever includes this defines FORMAT. */
FORMAT(text_format)
FORMAT(json_format)
FORMAT(sql_format)
FORMAT(canal_format)
FORMAT(ogg_format)
FORMAT(debezium_format)
FORMAT(debezium_text_format)
FORMAT(maxwell_format)
