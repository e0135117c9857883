B
Identity_1Jñ+ñ¿.Æ¿(ö½xl˜<