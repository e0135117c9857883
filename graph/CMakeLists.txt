tilewright_folder(graph USES tilewright_te)
