tilewright_folder(te USES tilewright_ir)
