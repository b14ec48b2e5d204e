# MatrixMarket.
